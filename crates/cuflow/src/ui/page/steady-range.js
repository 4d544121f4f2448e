import { roundStep } from "./units.js";

const MEMORY_MS = 4000;
const SHRINKS_BELOW = 0.7;

/** A range that fits changing data without jitter: it grows at once, and shrinks only after a while. */
export class SteadyRange {
  /** @type {(Span & {time: number})[]} */
  #recent = [];
  /** @type {Span | null} */
  #shown = null;
  #margin;
  #divisions;

  /**
   * @param {number} margin Room at each end, as a share of the data's span.
   * @param {number} divisions The ends are rounded outwards to about this part of the span.
   */
  constructor(margin = 0.04, divisions = 12) {
    this.#margin = margin;
    this.#divisions = divisions;
  }

  /** @param {Axis} axis @returns {Axis} */
  follow(axis) {
    if (axis.fixed && axis.to !== axis.from) return axis;
    if (!Number.isFinite(axis.from) || !Number.isFinite(axis.to)) {
      return { ...axis, ...(this.#shown ?? { from: 0, to: 1 }) };
    }
    const time = performance.now();
    this.#recent = this.#recent.filter((seen) => time - seen.time < MEMORY_MS);
    this.#recent.push({ from: axis.from, to: axis.to, time });

    const wanted = this.#roundedAroundRecent();
    const shown = this.#shown ?? wanted;
    const overflows = axis.from < shown.from || axis.to > shown.to;
    const isLoose = wanted.to - wanted.from < SHRINKS_BELOW * (shown.to - shown.from);
    this.#shown = overflows || isLoose ? wanted : shown;
    return { ...axis, ...this.#shown };
  }

  #roundedAroundRecent() {
    const low = Math.min(...this.#recent.map((seen) => seen.from));
    const high = Math.max(...this.#recent.map((seen) => seen.to));
    const margin = high > low ? (high - low) * this.#margin : Math.abs(high) / 10 || 1;
    const step = roundStep((high - low + 2 * margin) / this.#divisions);
    return {
      from: low === 0 ? 0 : Math.floor((low - margin) / step) * step,
      to: Math.ceil((high + margin) / step) * step,
    };
  }
}
