import { theme, traceColour } from "./colours.js";
import { html, isPressed, onToggle, setText } from "./dom.js";
import { drawLine, nearestIndex, shadeBelow } from "./marks.js";
import { SpectrumTrace } from "./spectrum-trace.js";
import { SteadyRange } from "./steady-range.js";
import { measure } from "./units.js";

/** @import { Plot } from "./plot.js" */

const AVERAGES = [1, 4, 16, 64, 256];
const DEFAULT_AVERAGE = 4;
/** Even a narrow window then has every bin of a usual FFT, and reads its peak as finely. */
const FEWEST_COLUMNS = 2048;
const WIDEST_RANGE_DB = 160;

/** @implements {Picture} */
export class Spectrum {
  /** @type {SpectrumTrace[]} */
  #traces = [];
  #steadyY = new SteadyRange();
  #frame;
  #average = html("select");
  #hold = html("button", { type: "button", "aria-pressed": "false" }, "Peak hold");
  #release = html("button", { type: "button", hidden: "" }, "Clear hold");
  tools = [this.#release, this.#hold, html("label", {}, "Average", this.#average)];
  reading = html("span", { class: "peak figure" });

  /** @param {Frame} frame @param {() => void} redraw */
  constructor(frame, redraw) {
    this.#frame = frame;
    for (const rows of AVERAGES) {
      const label = rows === 1 ? "off" : `${rows}`;
      this.#average.add(new Option(label, `${rows}`, false, rows === DEFAULT_AVERAGE));
    }
    const release = () => {
      for (const trace of this.#traces) trace.releaseHold();
      this.#release.hidden = !isPressed(this.#hold);
      redraw();
    };
    onToggle(this.#hold, release);
    this.#release.addEventListener("click", release);
  }

  /** @param {number} pixels */
  columns(pixels) {
    return Math.max(pixels, FEWEST_COLUMNS);
  }

  /** @param {Frame} frame @param {boolean} isWhole */
  take(frame, isWhole) {
    const isRetuned = frame.x.from !== this.#frame.x.from || frame.x.to !== this.#frame.x.to;
    this.#traces = frame.traces.map((rows, index) => {
      const trace = (!isRetuned && this.#traces[index]) || new SpectrumTrace();
      trace.take(rows, Number(this.#average.value), isWhole);
      return trace;
    });
    const y = frame.y.fixed ? frame.y : { ...frame.y, ...this.#levelsShown() };
    this.#frame = { ...frame, y: this.#steadyY.follow(y) };
  }

  /** From under the noise, but not down to its deepest nulls, to the strongest level. */
  #levelsShown() {
    let [from, to] = [Infinity, -Infinity];
    for (const { levels, held } of this.#traces) {
      const sorted = levels.filter(Number.isFinite).sort();
      if (!sorted.length) continue;
      from = Math.min(from, sorted[Math.floor(sorted.length / 20)] - 6);
      to = Math.max(to, sorted[sorted.length - 1] + 3);
      if (isPressed(this.#hold)) to = held.reduce((most, level) => Math.max(most, level), to);
    }
    return { from: Math.max(from, to - WIDEST_RANGE_DB), to };
  }

  axes() {
    return this.#frame;
  }

  /** @param {Plot} plot */
  draw(plot) {
    const isAlone = this.#traces.length === 1;
    for (const [index, { grid, levels, held }] of this.#traces.entries()) {
      const colour = traceColour(index);
      if (isPressed(this.#hold)) drawLine(plot, grid, held, isAlone ? theme.held : `${colour}80`);
      if (isAlone) shadeBelow(plot, grid, levels, colour);
      drawLine(plot, grid, levels, colour);
    }
    this.#markPeak(plot);
  }

  /** @param {Plot} plot */
  #markPeak(plot) {
    const peaks = this.#traces.flatMap((trace, index) => {
      const peak = trace.peak(plot.x);
      return peak ? [{ ...peak, step: trace.grid.step, index }] : [];
    });
    const [peak] = peaks.sort((a, b) => b.y - a.y);
    if (!peak) return setText(this.reading, "");
    const place = `${measure(peak.x, plot.x, peak.step / 2)}  ${measure(peak.y, plot.y, 0.1)}`;
    setText(this.reading, `Peak ${place}  ${this.#labelOf(peak.index)}`.trim());

    const { pen } = plot;
    const [x, y] = [plot.across(peak.x), Math.max(plot.down(peak.y) - 3, plot.area.top + 7)];
    pen.fillStyle = theme.text;
    pen.beginPath();
    pen.moveTo(x, y);
    pen.lineTo(x - 4, y - 6);
    pen.lineTo(x + 4, y - 6);
    pen.fill();
  }

  /** @param {number} index */
  #labelOf(index) {
    return this.#traces.length > 1 ? this.#frame.traces[index].label : "";
  }

  /** @param {Point} at @param {Plot} plot */
  describe(at, plot) {
    const readings = this.#traces.map(({ grid, levels, held }, index) => {
      // A pixel may cover several bins, and the eye sees the strongest.
      const reach = (plot.x.to - plot.x.from) / plot.area.width / 2;
      const [from, to] = [at.x - reach, at.x + reach].map((x) =>
        Math.max(nearestIndex(grid, x), 0),
      );
      const say = (/** @type {Float32Array} */ values) =>
        measure(Math.max(...values.subarray(from, to + 1)), plot.y, 0.1);
      const hold = isPressed(this.#hold) ? `  held ${say(held)}` : "";
      return `${this.#labelOf(index)} ${say(levels)}${hold}`.trim();
    });
    return [plot.say("x", at.x), ...readings].join("  ");
  }
}
