import { theme } from "./colours.js";
import { clamp } from "./units.js";
import { Zoom } from "./zoom.js";

/** @import { Plot } from "./plot.js" */

const SHORTEST_DRAG = 6;
const KEY_ZOOM = 1.5;
const SCROLL_SETTLES_MS = 400;

let lastScroll = -Infinity;
addEventListener("scroll", () => {
  lastScroll = performance.now();
});

/** Turns mouse, touch and keys on a plot into its zoom and its cursor. */
export class Gestures {
  x = new Zoom();
  y = new Zoom();
  /** @type {Point | null} */
  cursor = null;
  /**
   * Alone, it zooms from its own margin.
   * @type {"with x" | "alone" | "never"}
   */
  yZooms = "never";
  /** Where each pointer that is down was last seen. @type {Map<number, Point>} */
  #pointers = new Map();
  /** @type {{start: Point, pans: boolean, axes: ("x" | "y")[]} | null} */
  #drag = null;
  #plot;
  #changed;

  /** @param {Plot} plot @param {() => void} changed */
  constructor(plot, changed) {
    this.#plot = plot;
    this.#changed = changed;
    this.#on("wheel", (event) => this.#wheel(event));
    this.#on("pointerdown", (event) => this.#press(event));
    this.#on("pointermove", (event) => this.#move(event));
    this.#on("pointerup", (event) => this.#release(event));
    this.#on("pointercancel", (event) => this.#release(event));
    this.#on("keydown", (event) => this.#key(event));
    this.#on("dblclick", () => this.reset());
    this.#on("pointerleave", (event) => {
      // A finger hides what it points at, so its cursor stays after it has gone.
      if (event.pointerType !== "touch") this.cursor = null;
    });
    this.#on("blur", () => {
      this.cursor = null;
    });
  }

  get isZoomed() {
    return Boolean(this.x.span || this.y.span);
  }

  reset() {
    this.x.span = this.y.span = null;
    this.#changed();
  }

  /** Draws the stretch that is being dragged out, or else the cursor. */
  draw() {
    const [plot, box] = [this.#plot, this.#selection()];
    if (box) {
      const { left, top, width, height } = plot.area;
      const [across, down] = [left + box.x.from * width, top + (1 - box.y.to) * height];
      const [wide, high] = [(box.x.to - box.x.from) * width, (box.y.to - box.y.from) * height];
      plot.fill(`${theme.traces[0]}40`, across, down, wide, high);
    } else if (this.cursor && plot.contains(this.cursor)) {
      plot.drawCrosshair(this.cursor);
    }
  }

  /**
   * @template {keyof HTMLElementEventMap} Type
   * @param {Type} type @param {(event: HTMLElementEventMap[Type]) => void} handle
   */
  #on(type, handle) {
    const listener = (/** @type {HTMLElementEventMap[Type]} */ event) => {
      handle(event);
      this.#changed();
    };
    this.#plot.canvas.addEventListener(type, listener, { passive: false });
  }

  /** @param {Point} pixel @returns {("x" | "y")[]} */
  #axesAt(pixel) {
    if (this.yZooms === "with x") return ["x", "y"];
    return this.yZooms === "alone" && pixel.x < this.#plot.area.left ? ["y"] : ["x"];
  }

  /** @param {number} factor @param {Point} about */
  #scale(factor, about) {
    const shares = this.#plot.shares(about);
    for (const axis of this.#axesAt(about)) this[axis].scale(factor, clamp(shares[axis], 0, 1));
  }

  /** @param {WheelEvent} event */
  #wheel(event) {
    const pixel = pixelOf(event);
    const unit = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 30;
    const isSideways = Math.abs(event.deltaX) > Math.abs(event.deltaY);
    const isZoomed = this.#axesAt(pixel).some((axis) => this[axis].span);
    // Charts fill the page, so the wheel must still be able to scroll it.
    const isScrolling = performance.now() - lastScroll < SCROLL_SETTLES_MS;
    if (isScrolling || (!isZoomed && (isSideways || event.deltaY > 0))) return;
    event.preventDefault();
    // A touchpad's pinch comes as small turns of the wheel with Ctrl.
    const turn = clamp((event.deltaY * unit) / (event.ctrlKey ? 100 : 400), -1, 1);
    if (isSideways) this.x.pan((event.deltaX * unit) / this.#plot.area.width);
    else this.#scale(Math.exp(turn), pixel);
  }

  /** @param {PointerEvent} event */
  #press(event) {
    if (event.button > 1) return;
    const start = pixelOf(event);
    this.#plot.canvas.setPointerCapture(event.pointerId);
    this.#pointers.set(event.pointerId, start);
    const isPlain = event.pointerType !== "touch" && event.button === 0 && !event.shiftKey;
    const pans = !isPlain || !this.#plot.contains(start);
    this.#drag = { start, pans, axes: this.#axesAt(start) };
    this.cursor = start;
  }

  /** @param {PointerEvent} event */
  #move(event) {
    const now = pixelOf(event);
    const before = this.#pointers.get(event.pointerId);
    this.cursor = now;
    if (!before || !this.#drag) return;
    const other = [...this.#pointers.values()].find((point) => point !== before);
    this.#pointers.set(event.pointerId, now);
    if (other) {
      this.#scale(distance(before, other) / distance(now, other), other);
    } else if (this.#drag.pans) {
      const [from, to] = [this.#plot.shares(before), this.#plot.shares(now)];
      for (const axis of this.#drag.axes) this[axis].pan(from[axis] - to[axis]);
    }
  }

  /** @param {PointerEvent} event */
  #release(event) {
    const box = event.type === "pointerup" && this.#selection();
    for (const axis of this.#drag?.axes ?? []) {
      if (box) this[axis].select(box[axis].from, box[axis].to);
    }
    this.#pointers.delete(event.pointerId);
    if (!this.#pointers.size) this.#drag = null;
  }

  /** What is being dragged out, in shares of each axis. */
  #selection() {
    if (!this.#drag || this.#drag.pans || !this.cursor) return null;
    const [start, end] = [this.#plot.shares(this.#drag.start), this.#plot.shares(this.cursor)];
    const isSquare = this.yZooms === "with x";
    const length = Math.max(Math.abs(end.x - start.x), isSquare ? Math.abs(end.y - start.y) : 0);
    if (length * this.#plot.area.width < SHORTEST_DRAG) return null;
    const along = (/** @type {"x" | "y"} */ axis) => {
      const from = end[axis] < start[axis] ? start[axis] - length : start[axis];
      return { from, to: from + length };
    };
    const x = along("x");
    if (isSquare) return { x, y: along("y") };
    return { x: { from: Math.max(x.from, 0), to: Math.min(x.to, 1) }, y: { from: 0, to: 1 } };
  }

  /** @param {KeyboardEvent} event */
  #key(event) {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const { left, top, width, height } = this.#plot.area;
    const at = this.cursor ?? { x: left + width / 2, y: top + height / 2 };
    const right = Number(event.key === "ArrowRight") - Number(event.key === "ArrowLeft");
    const up = Number(event.key === "ArrowUp") - Number(event.key === "ArrowDown");
    if ((right || up) && event.shiftKey) {
      this.x.pan(right / 10);
      this.y.pan(up / 10);
    } else if (right || up) {
      this.cursor = {
        x: clamp(at.x + (right * width) / 100, left, left + width),
        y: clamp(at.y - (up * height) / 50, top, top + height),
      };
    } else if (event.key === "+" || event.key === "=") {
      this.#scale(1 / KEY_ZOOM, at);
    } else if (event.key === "-") {
      this.#scale(KEY_ZOOM, at);
    } else if (event.key === "0") {
      this.reset();
    } else {
      return;
    }
    event.preventDefault();
  }
}

/** @param {MouseEvent} event */
function pixelOf(event) {
  const { left, top } = /** @type {Element} */ (event.currentTarget).getBoundingClientRect();
  return { x: event.clientX - left, y: event.clientY - top };
}

/** @param {Point} a @param {Point} b */
const distance = (a, b) => Math.max(Math.hypot(a.x - b.x, a.y - b.y), 1);
