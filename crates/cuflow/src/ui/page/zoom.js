import { clamp } from "./units.js";

const DEEPEST = 1e-6;

/** The part of one axis that the user has chosen to see. */
export class Zoom {
  /** Null for all of it. @type {Span | null} */
  span = null;
  /** @type {Span} */
  #whole = { from: 0, to: 1 };

  /**
   * What to show of an axis, whose extent may have changed since the choice was made.
   * @param {Axis} whole @returns {Axis}
   */
  within(whole) {
    const hasMoved = whole.from !== this.#whole.from || whole.to !== this.#whole.to;
    this.#whole = whole;
    if (hasMoved && this.span) this.select(0, 1);
    return { ...whole, ...this.span };
  }

  /**
   * Shows from one share of the present view to another. They may lie outside 0 to 1.
   * @param {number} start @param {number} end
   */
  select(start, end) {
    const whole = this.#whole;
    const shown = this.span ?? whole;
    const [extent, length] = [whole.to - whole.from, shown.to - shown.from];
    const wanted = length * (end - start);
    if (!(wanted < extent * 0.999)) {
      this.span = null;
    } else if (wanted >= extent * DEEPEST) {
      const from = clamp(shown.from + length * start, whole.from, whole.to - wanted);
      this.span = { from, to: from + wanted };
    }
  }

  /** @param {number} factor Under 1 zooms in. @param {number} about The share that stays put. */
  scale(factor, about) {
    this.select(about * (1 - factor), about + (1 - about) * factor);
  }

  /** @param {number} share */
  pan(share) {
    this.select(share, 1 + share);
  }
}
