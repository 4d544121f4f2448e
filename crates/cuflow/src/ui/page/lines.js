import { traceColour } from "./colours.js";
import { drawTrace, nearestIndex } from "./marks.js";
import { SteadyRange } from "./steady-range.js";

/** @import { Plot } from "./plot.js" */

/**
 * A chart whose every frame replaces the last: time, vector, histogram, eye or constellation.
 * @implements {Picture}
 */
export class Lines {
  #steadyX = new SteadyRange(0, 20);
  #steadyY = new SteadyRange(0.02, 20);
  #frame;

  /** @param {Frame} frame */
  constructor(frame) {
    this.#frame = frame;
  }

  /** @param {Frame} frame */
  take(frame) {
    let { x, y } = frame;
    y = this.#steadyY.follow(y);
    if (frame.kind === "constellation") {
      x = { ...x, from: y.from, to: y.to };
    } else if (frame.traces.some((trace) => trace.marks === "bars")) {
      x = this.#steadyX.follow(x);
    }
    this.#frame = { ...frame, x, y };
  }

  axes() {
    return this.#frame;
  }

  /** @param {Plot} plot */
  draw(plot) {
    for (const [index, trace] of this.#frame.traces.entries()) {
      drawTrace(plot, trace, traceColour(index));
    }
  }

  /** @param {Point} at @param {Plot} plot */
  describe(at, plot) {
    const { traces } = this.#frame;
    const say = (/** @type {number} */ y) => plot.say("y", y);
    if (traces.every(({ marks }) => marks === "dots" || marks === "sweeps")) {
      return `${plot.say("x", at.x)}, ${say(at.y)}`;
    }
    const readings = traces.map((trace) => {
      const i = nearestIndex(trace, at.x);
      const { marks, values, label } = trace;
      const reading =
        marks === "band" ? `${say(values[2 * i])} to ${say(values[2 * i + 1])}` : say(values[i]);
      return traces.length > 1 ? `${label} ${reading}` : reading;
    });
    const nearest = traces[0].first + traces[0].step * nearestIndex(traces[0], at.x);
    return [plot.say("x", nearest), ...readings].join("  ");
  }
}
