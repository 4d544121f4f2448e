import { LevelImage } from "./level-image.js";
import { isSameGrid, nearestIndex, rowsOf } from "./marks.js";
import { SteadyRange } from "./steady-range.js";
import { measure } from "./units.js";

/** @import { Plot } from "./plot.js" */

const ROWS_KEPT = 512;

/**
 * Spectra against their age, with the newest at the top.
 * @implements {Picture}
 */
export class Waterfall {
  /** Newest first, as are the times. @type {Float32Array[]} */
  #rows = [];
  /** @type {number[]} */
  #times = [];
  #rowInterval = 0;
  /** @type {Grid} */
  #grid = { first: 0, step: 1, width: 0 };
  #image = new LevelImage();
  #steadyScale = new SteadyRange(0, 20);
  /** @type {Axis} */
  #scale = { name: "", unit: "", from: 0, to: 1 };
  #frame;
  #plot;

  /** @param {Frame} frame @param {Plot} plot */
  constructor(frame, plot) {
    this.#frame = frame;
    this.#plot = plot;
  }

  /** @param {Frame} frame @param {boolean} isWhole */
  take(frame, isWhole) {
    this.#frame = frame;
    const { map } = frame;
    if (!map) return;
    const follows = !isWhole && isSameGrid(map, this.#grid) && this.#rows.length > 0;
    const fresh = rowsOf(map).reverse();
    const times = [...(map.times ?? [])].reverse();
    this.#rows = fresh.concat(follows ? this.#rows : []).slice(0, ROWS_KEPT);
    this.#times = times.concat(follows ? this.#times : []).slice(0, ROWS_KEPT);
    this.#grid = map;

    const scale = this.#steadyScale.follow(map.scale);
    if (follows && scale.from === this.#scale.from && scale.to === this.#scale.to) {
      this.#image.scroll(fresh, scale);
    } else {
      this.#image.paint(this.#rows, scale, ROWS_KEPT);
    }
    this.#scale = scale;
    this.#followRowInterval();
  }

  /** Rows come a little unevenly, which must not shake the axis. */
  #followRowInterval() {
    const last = Math.min(this.#times.length, Math.ceil(this.#rowsShown())) - 1;
    const interval = (this.#times[0] - this.#times[last]) / last;
    if (Math.abs(interval - this.#rowInterval) > 0.02 * interval) this.#rowInterval = interval;
  }

  /** Each row is a whole number of device pixels high, or it would shimmer as it moves. */
  #rowsShown() {
    const pixels = this.#plot.area.height * this.#plot.density;
    return pixels / Math.ceil(pixels / ROWS_KEPT);
  }

  axes() {
    const oldest = (this.#rowInterval || 1 / 30) * this.#rowsShown();
    const y = { name: "Age", unit: this.#frame.y.unit, from: oldest, to: 0 };
    return { x: this.#frame.x, y, colours: this.#scale };
  }

  /** @param {Plot} plot */
  draw(plot) {
    this.#image.draw(plot, this.#grid, (plot.area.height * ROWS_KEPT) / this.#rowsShown());
  }

  /** @param {Point} at @param {Plot} plot */
  describe(at, plot) {
    const row = Math.floor((at.y / plot.y.from) * this.#rowsShown());
    if (!this.#rows[row]) return plot.say("x", at.x);
    const level = measure(this.#rows[row][nearestIndex(this.#grid, at.x)], this.#scale, 0.1);
    const age = plot.say("y", this.#times[0] - this.#times[row]);
    return `${plot.say("x", at.x)}  ${level}  ${age} ago`;
  }
}
