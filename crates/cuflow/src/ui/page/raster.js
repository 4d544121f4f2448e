import { LevelImage } from "./level-image.js";
import { nearestIndex, rowsOf } from "./marks.js";
import { SteadyRange } from "./steady-range.js";
import { measure } from "./units.js";

/** @import { Plot } from "./plot.js" */

/**
 * A map that each frame replaces, with y running down.
 * @implements {Picture}
 */
export class Raster {
  #image = new LevelImage();
  #steadyScale = new SteadyRange(0, 20);
  #frame;

  /** @param {Frame} frame */
  constructor(frame) {
    this.#frame = frame;
  }

  /** @param {Frame} frame */
  take(frame) {
    const map = frame.map && { ...frame.map, scale: this.#steadyScale.follow(frame.map.scale) };
    this.#frame = { ...frame, map };
    if (!map) return;
    const rows = rowsOf(map);
    this.#image.paint(rows, map.scale, rows.length);
  }

  axes() {
    const { x, y, map } = this.#frame;
    return { x, y: { ...y, from: y.to, to: y.from }, colours: map?.scale };
  }

  /** @param {Plot} plot */
  draw(plot) {
    if (this.#frame.map) this.#image.draw(plot, this.#frame.map, plot.area.height);
  }

  /** @param {Point} at @param {Plot} plot */
  describe(at, plot) {
    const { map, y } = this.#frame;
    if (!map) return "";
    const rows = rowsOf(map);
    const row = rows[Math.floor(((at.y - y.from) / (y.to - y.from)) * rows.length)];
    const resolution = (map.scale.to - map.scale.from) / 1000;
    const level = measure(row?.[nearestIndex(map, at.x)], map.scale, resolution);
    return `${plot.say("x", at.x)}, ${plot.say("y", at.y)}  ${level}`;
  }
}
