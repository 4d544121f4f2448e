import { rampStops, theme } from "./colours.js";
import { measure, ticks } from "./units.js";

const MARGIN = { left: 60, right: 14, top: 8, bottom: 38 };
const COLOUR_SCALE = { room: 58, gap: 8, width: 8 };
const PIXELS_A_TICK = { x: 60, y: 32 };

/** A canvas with axes. Its coordinates are CSS pixels, whatever the screen's density. */
export class Plot {
  /** @type {Axis} */
  x = { name: "", unit: "", from: 0, to: 1 };
  /** @type {Axis} */
  y = this.x;
  area = { left: 0, top: 0, width: 1, height: 1 };
  density = 1;

  /** @param {HTMLCanvasElement} canvas */
  constructor(canvas) {
    this.canvas = canvas;
    this.pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  }

  /**
   * Clears the canvas, and fits it and its area to the room that it has.
   * @param {{isSquare: boolean, hasColourScale: boolean}} shape
   */
  clear({ isSquare, hasColourScale }) {
    const { canvas, pen } = this;
    this.density = devicePixelRatio;
    const room = canvas.getBoundingClientRect();
    const [across, down] = [room.width, room.height].map((size) => Math.round(size * this.density));
    if (canvas.width !== across) canvas.width = across;
    if (canvas.height !== down) canvas.height = down;
    pen.setTransform(this.density, 0, 0, this.density, 0, 0);
    pen.clearRect(0, 0, room.width + 1, room.height + 1);
    pen.font = theme.font;

    // With room to spare all charts leave it, so that a spectrum lines up with a waterfall.
    const right = hasColourScale || room.width > 560 ? COLOUR_SCALE.room : MARGIN.right;
    const widest = Math.max(room.width - MARGIN.left - right, 1);
    const tallest = Math.max(room.height - MARGIN.top - MARGIN.bottom, 1);
    const side = Math.min(widest, tallest);
    const [width, height] = isSquare ? [side, side] : [widest, tallest];
    const left = MARGIN.left + Math.round((widest - width) / 2);
    this.area = { left, top: MARGIN.top, width: Math.floor(width), height: Math.floor(height) };
  }

  /** @param {number} x */
  across(x) {
    return this.area.left + ((x - this.x.from) / (this.x.to - this.x.from)) * this.area.width;
  }

  /** @param {number} y */
  down(y) {
    return this.area.top + ((this.y.to - y) / (this.y.to - this.y.from)) * this.area.height;
  }

  /**
   * How far along each axis a pixel is, from 0 to 1 within the area.
   * @param {Point} pixel
   */
  shares(pixel) {
    const { left, top, width, height } = this.area;
    return { x: (pixel.x - left) / width, y: 1 - (pixel.y - top) / height };
  }

  /** @param {Point} pixel */
  contains(pixel) {
    return Object.values(this.shares(pixel)).every((share) => share >= 0 && share <= 1);
  }

  /** @param {Point} pixel */
  valuesAt(pixel) {
    const { x, y } = this.shares(pixel);
    return {
      x: this.x.from + x * (this.x.to - this.x.from),
      y: this.y.from + y * (this.y.to - this.y.from),
    };
  }

  /**
   * A value in words, as finely as a pixel can tell it.
   * @param {"x" | "y"} axis @param {number} value
   */
  say(axis, value) {
    const pixels = axis === "x" ? this.area.width : this.area.height;
    return measure(value, this[axis], (this[axis].to - this[axis].from) / pixels);
  }

  /** @param {() => void} draw */
  withinArea(draw) {
    const { left, top, width, height } = this.area;
    this.pen.save();
    this.pen.beginPath();
    this.pen.rect(left, top, width, height);
    this.pen.clip();
    draw();
    this.pen.restore();
  }

  /**
   * A rectangle on whole device pixels, and at least one thick, so that lines are sharp.
   * @param {string | CanvasGradient} colour
   * @param {number} left @param {number} top @param {number} width @param {number} height
   */
  fill(colour, left, top, width, height) {
    const snap = (/** @type {number} */ length) => Math.round(length * this.density) / this.density;
    const hair = 1 / this.density;
    this.pen.fillStyle = colour;
    this.pen.fillRect(snap(left), snap(top), snap(width) || hair, snap(height) || hair);
  }

  drawAxes() {
    const { left, top, width, height } = this.area;
    this.fill(theme.border, left - 1, top - 1, width + 2, height + 2);
    this.fill(theme.screen, left, top, width, height);

    const x = this.#ticksThatFitAcross();
    for (const { value, label } of x.marks) {
      const at = this.across(value);
      this.fill(theme.grid, at, top, 0, height);
      this.fill(theme.quiet, at, top + height + 1, 0, 3);
      const fits = at + this.pen.measureText(label).width / 2 <= this.canvas.clientWidth;
      if (fits) this.#write(label, at, top + height + 13, "center");
    }
    this.#write(x.title, left + width / 2, top + height + 29, "center");

    const y = ticks(this.y, height / PIXELS_A_TICK.y);
    for (const { value, label } of y.marks) {
      const at = this.down(value);
      this.fill(theme.grid, left, at, width, 0);
      this.fill(theme.quiet, left - 4, at, 3, 0);
      this.#write(label, left - 7, at, "right", MARGIN.left - 22);
    }
    this.#writeUpwards(y.title, left - MARGIN.left + 10);
  }

  /** @param {Axis} scale */
  drawColourScale(scale) {
    const { top, height } = this.area;
    const left = this.area.left + this.area.width + COLOUR_SCALE.gap;
    const ramp = this.pen.createLinearGradient(0, top + height, 0, top);
    for (const [index, colour] of rampStops.entries()) {
      ramp.addColorStop(index / (rampStops.length - 1), colour);
    }
    this.fill(ramp, left, top, COLOUR_SCALE.width, height);
    const { marks, title } = ticks(scale, height / PIXELS_A_TICK.y);
    for (const { value, label } of marks) {
      const at = top + (height * (scale.to - value)) / (scale.to - scale.from);
      this.#write(label, left + COLOUR_SCALE.width + 4, at, "left", 36);
    }
    const unit = title.match(/\((.*)\)$/)?.[1] ?? title;
    this.#write(unit, left + COLOUR_SCALE.width + 4, top + height + 29, "center", 64);
  }

  /** @param {Point} pixel */
  drawCrosshair(pixel) {
    const { left, top, width, height } = this.area;
    this.fill("#8b98a8", pixel.x, top, 0, height);
    this.fill("#8b98a8", left, pixel.y, width, 0);
  }

  #ticksThatFitAcross() {
    const dense = ticks(this.x, this.area.width / Math.min(PIXELS_A_TICK.x, this.area.width / 5));
    const widest = Math.max(...dense.marks.map(({ label }) => this.pen.measureText(label).width));
    const most = this.area.width / (widest + 14);
    return dense.marks.length > most ? ticks(this.x, most) : dense;
  }

  /**
   * @param {string} text @param {number} x @param {number} y
   * @param {CanvasTextAlign} align @param {number} [widest]
   */
  #write(text, x, y, align, widest) {
    this.pen.fillStyle = theme.quiet;
    this.pen.textAlign = align;
    this.pen.textBaseline = "middle";
    this.pen.fillText(text, x, y, widest);
  }

  /** @param {string} text @param {number} x */
  #writeUpwards(text, x) {
    this.pen.save();
    this.pen.translate(x, this.area.top + this.area.height / 2);
    this.pen.rotate(-Math.PI / 2);
    this.#write(text, 0, 0, "center", this.area.height);
    this.pen.restore();
  }
}
