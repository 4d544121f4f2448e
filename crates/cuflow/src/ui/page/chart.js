import { getFrame, Refusal, Silence, sleep } from "./api.js";
import { TRACE_COLOURS } from "./colours.js";
import { html, setText } from "./dom.js";
import { Gestures } from "./gestures.js";
import { Lines } from "./lines.js";
import { isSameGrid } from "./marks.js";
import { Plot } from "./plot.js";
import { Raster } from "./raster.js";
import { Spectrum } from "./spectrum.js";
import { Waterfall } from "./waterfall.js";

const FRAME_MS = 50;
const RETRY_MS = 1000;
const FIRST_COLUMNS = 1024;
const KEYS = "Arrows move the cursor, Shift and arrows pan, plus and minus zoom, and 0 resets.";

/** One plot's panel: it fetches frames while it can be seen, and draws them. */
export class Chart {
  /** @type {Grid | null} */
  #grid = null;
  #title = html("h2");
  #legend = html("ul", { class: "legend" });
  #resetZoom = html("button", { type: "button", hidden: "" }, "Reset zoom");
  #tools = html("span", { class: "tools" }, this.#resetZoom);
  #readings = html("dl", { class: "readings" });
  #excuse = html("p", { class: "excuse" }, "Waiting for samples");
  #cursor = html("p", { class: "cursor figure" });
  #footer = html("footer");
  #notes = html("span", { class: "notes figure" });
  #plot = new Plot(html("canvas", { tabindex: 0, role: "application" }));
  #gestures = new Gestures(this.#plot, () => this.redraw());
  element = html(
    "article",
    { class: "chart panel" },
    html("header", {}, this.#title, this.#legend, this.#tools),
    this.#readings,
    html("div", { class: "screen" }, this.#plot.canvas, this.#cursor, this.#excuse),
    this.#footer,
  );

  /** @type {Picture | null} */
  #picture = null;
  #kind = "";
  #sequence = 0;
  /** The zoom and columns of the last request: frames follow on only while these stay. */
  #viewport = "";
  #labels = "";
  #isInView = false;
  #isRedrawDue = false;
  #id;

  /** @param {{id: number, block: string}} plot */
  constructor({ id, block }) {
    this.#id = id;
    this.#title.textContent = this.#title.title = block;
    this.#resetZoom.addEventListener("click", () => {
      this.#gestures.reset();
      this.#plot.canvas.focus();
    });
    new ResizeObserver(() => this.redraw()).observe(this.#plot.canvas);
    new IntersectionObserver((changes) => {
      this.#isInView = changes[changes.length - 1].isIntersecting;
    }).observe(this.element);
  }

  /** @param {AbortSignal} ended @param {() => boolean} isPaused */
  async follow(ended, isPaused) {
    while (!ended.aborted) {
      const nextFrame = sleep(FRAME_MS);
      // The first frame is fetched unseen, since the chart's kind decides its place on the page.
      const isWanted = !this.#picture || (this.#isInView && !isPaused());
      try {
        if (isWanted && !document.hidden) await this.#fetch(isPaused);
      } catch (error) {
        if (error instanceof Refusal) setText(this.#excuse, error.message);
        else if (!(error instanceof Silence)) reportError(error);
        this.#viewport = "";
        await sleep(RETRY_MS);
      }
      await nextFrame;
    }
  }

  /** @param {() => boolean} isPaused @returns {Promise<void>} */
  async #fetch(isPaused) {
    const pixels = Math.round(this.#plot.area.width * this.#plot.density);
    const columns = this.#picture ? (this.#picture.columns?.(pixels) ?? pixels) : FIRST_COLUMNS;
    const zoom = this.#kind === "constellation" ? null : this.#gestures.x.span;
    const viewport = JSON.stringify([columns, zoom]);
    const since = viewport === this.#viewport ? this.#sequence : 0;
    const frame = await getFrame(this.#id, since, columns, zoom);
    if (!frame || (isPaused() && this.#picture)) return;
    // After a retune, the rows that are held lie elsewhere, and the run has them moved.
    const hasMoved = since > 0 && frame.map && this.#grid && !isSameGrid(frame.map, this.#grid);
    if (hasMoved && frame.kind === "waterfall") {
      this.#viewport = "";
      return this.#fetch(isPaused);
    }
    this.#grid = frame.map;
    this.#viewport = viewport;
    this.#sequence = frame.sequence;
    if (frame.kind !== this.#kind) this.#become(frame);
    this.#picture?.take(frame, since === 0);
    this.#caption(frame);
    this.redraw();
  }

  /** @param {Frame} frame */
  #become(frame) {
    const { kind } = frame;
    this.#kind = this.element.dataset.kind = kind;
    /** @type {Picture} */
    let picture = new Lines(frame);
    this.#gestures.yZooms = kind === "constellation" ? "with x" : "alone";
    if (kind === "spectrum") picture = new Spectrum(frame, () => this.redraw());
    if (kind === "waterfall") picture = new Waterfall(frame, this.#plot);
    if (kind === "map") picture = new Raster(frame);
    if (this.#isMap()) this.#gestures.yZooms = "never";
    this.#picture = picture;
    this.#tools.replaceChildren(this.#resetZoom, ...(picture.tools ?? []));
    this.#footer.replaceChildren(picture.reading ?? "", this.#notes);
    this.#draw();
  }

  #isMap() {
    return this.#kind === "waterfall" || this.#kind === "map";
  }

  /** @param {Frame} frame */
  #caption({ title, excuse, notes, readings, traces }) {
    setText(this.#title, title);
    this.#plot.canvas.ariaLabel = `${title}. ${KEYS}`;
    setText(this.#excuse, excuse ?? "");
    setText(this.#notes, notes.join(" · "));
    this.#readings.replaceChildren(
      ...readings.map(([name, value]) =>
        html("div", {}, html("dt", {}, name), html("dd", { class: "figure" }, `${value ?? "–"}`)),
      ),
    );
    const labels = traces.length > 1 ? traces.map((trace) => trace.label) : [];
    if (labels.join("\n") === this.#labels) return;
    this.#labels = labels.join("\n");
    this.#legend.replaceChildren(
      ...labels.map((label, index) =>
        html("li", { class: `trace-${index % TRACE_COLOURS}` }, label),
      ),
    );
  }

  redraw() {
    if (this.#isRedrawDue) return;
    this.#isRedrawDue = true;
    requestAnimationFrame(() => {
      this.#isRedrawDue = false;
      this.#draw();
    });
  }

  #draw() {
    const [plot, picture, gestures] = [this.#plot, this.#picture, this.#gestures];
    if (!picture) return;
    plot.clear({ isSquare: this.#kind === "constellation", hasColourScale: this.#isMap() });
    const { x, y, colours } = picture.axes();
    plot.x = gestures.x.within(x);
    plot.y = gestures.y.within(y);
    plot.drawAxes();
    if (colours) plot.drawColourScale(colours);
    plot.withinArea(() => {
      picture.draw(plot);
      gestures.draw();
    });
    this.#readOut(picture);
    this.#resetZoom.hidden = !gestures.isZoomed;
  }

  /**
   * Puts what is under the cursor in a corner away from it: a low one if it can, clear of peaks.
   * @param {Picture} picture
   */
  #readOut(picture) {
    const [plot, { cursor }] = [this.#plot, this.#gestures];
    if (!cursor || !plot.contains(cursor)) return setText(this.#cursor, "");
    setText(this.#cursor, picture.describe(plot.valuesAt(cursor), plot));
    const { left, top, width, height } = plot.area;
    const { x, y } = plot.shares(cursor);
    Object.assign(this.#cursor.style, {
      left: x > 0.5 ? `${left + 4}px` : "",
      right: x > 0.5 ? "" : `calc(100% - ${left + width - 4}px)`,
      top: y < 0.15 ? `${top + 4}px` : "",
      bottom: y < 0.15 ? "" : `calc(100% - ${top + height - 4}px)`,
    });
  }
}
