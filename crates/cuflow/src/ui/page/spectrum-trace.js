import { isSameGrid, nearestIndex, rowsOf } from "./marks.js";
import { clamp } from "./units.js";

/** @typedef {{grid: Grid, levels: Float32Array}} Levels */

/** Enough to come back out of a zoom and find the peaks that were held before it. */
const EARLIER_HOLDS = 8;

/** One input of a spectrum: its running mean, and the greatest level seen at each frequency. */
export class SpectrumTrace {
  /** @type {Grid} */
  grid = { first: 0, step: 1, width: 0 };
  /** In dB, as is `held`. */
  levels = new Float32Array();
  held = new Float32Array();
  #power = new Float64Array();
  #rowsSeen = 0;
  /** @type {Levels[]} */
  #earlierHolds = [];

  /** @param {Trace} trace @param {number} rowsAveraged @param {boolean} isWhole */
  take(trace, rowsAveraged, isWhole) {
    if (!isSameGrid(trace, this.grid)) this.#moveTo(trace);
    if (isWhole) this.#rowsSeen = 0;
    const [power, { levels, held }] = [this.#power, this];
    for (const row of rowsOf(trace)) {
      const weight = 1 / Math.min(++this.#rowsSeen, rowsAveraged);
      for (let i = 0; i < row.length; i++) {
        const fresh = 10 ** (row[i] / 10);
        const startsAfresh = weight === 1 || !Number.isFinite(power[i]);
        power[i] = startsAfresh ? fresh : power[i] + (fresh - power[i]) * weight;
        levels[i] = 10 * Math.log10(power[i]);
        // The rows, not their mean, so that averaging does not hide a burst.
        if (row[i] > held[i]) held[i] = row[i];
      }
    }
  }

  releaseHold() {
    this.#earlierHolds = [];
    this.held = this.levels.map((level) => (Number.isNaN(level) ? -Infinity : level));
  }

  /** @param {Grid} grid */
  #moveTo({ first, step, width }) {
    if (this.grid.width) this.#earlierHolds.push({ grid: this.grid, levels: this.held });
    // The first stays, since it is the one of the whole band.
    if (this.#earlierHolds.length > EARLIER_HOLDS) this.#earlierHolds.splice(1, 1);
    this.grid = { first, step, width };
    this.#power = new Float64Array(width);
    this.#rowsSeen = 0;
    this.levels = new Float32Array(width).fill(Number.NaN);
    this.held = new Float32Array(width).fill(-Infinity);
    for (const earlier of this.#earlierHolds) this.#hold(earlier);
  }

  /** @param {Levels} earlier */
  #hold({ grid, levels }) {
    for (const [index, level] of levels.entries()) {
      const from = nearestIndex(this.grid, grid.first + grid.step * (index - 0.49));
      const to = nearestIndex(this.grid, grid.first + grid.step * (index + 0.49));
      for (let i = Math.max(from, 0); i <= Math.min(to, this.grid.width - 1); i++) {
        this.held[i] = Math.max(this.held[i], level);
      }
    }
  }

  /**
   * The strongest level within a span, placed between bins by a parabola through its neighbours.
   * @param {Span} span @returns {Point | null}
   */
  peak(span) {
    const { grid, levels } = this;
    const last = Math.min(nearestIndex(grid, span.to), grid.width - 1);
    let best = -1;
    for (let i = Math.max(nearestIndex(grid, span.from), 0); i <= last; i++) {
      if (levels[i] > (levels[best] ?? -Infinity)) best = i;
    }
    if (best < 0) return null;
    const [before, top, after] = [levels[best - 1], levels[best], levels[best + 1]];
    const offset = clamp((before - after) / (2 * (before - 2 * top + after)) || 0, -0.5, 0.5);
    return { x: grid.first + grid.step * (best + offset), y: top };
  }
}
