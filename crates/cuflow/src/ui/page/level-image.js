import { shade } from "./colours.js";
import { html } from "./dom.js";

/** @import { Plot } from "./plot.js" */

/** Rows of levels as coloured pixels, the first row at the top. */
export class LevelImage {
  #canvas = html("canvas");
  #pen = /** @type {CanvasRenderingContext2D} */ (this.#canvas.getContext("2d"));

  /** @param {Float32Array[]} rows @param {Span} scale @param {number} height */
  paint(rows, scale, height) {
    this.#canvas.width = rows[0]?.length || 1;
    this.#canvas.height = height || 1;
    this.#paintTop(rows, scale);
  }

  /**
   * Moves the picture down, and puts these rows above it.
   * @param {Float32Array[]} rows @param {Span} scale
   */
  scroll(rows, scale) {
    this.#pen.drawImage(this.#canvas, 0, rows.length);
    this.#paintTop(rows, scale);
  }

  /** @param {Float32Array[]} rows @param {Span} scale */
  #paintTop(rows, scale) {
    if (!rows.length) return;
    const image = new ImageData(this.#canvas.width, rows.length);
    const pixels = new Uint32Array(image.data.buffer);
    for (const [index, row] of rows.entries())
      shade(row, scale, pixels.subarray(index * row.length));
    this.#pen.putImageData(image, 0, 0);
  }

  /** @param {Plot} plot @param {Grid} grid @param {number} height In CSS pixels. */
  draw(plot, grid, height) {
    const left = plot.across(grid.first - grid.step / 2);
    const right = plot.across(grid.first + grid.step * (grid.width - 0.5));
    // Without smoothing, a picture that is shrunk would lose whole rows or columns.
    plot.pen.imageSmoothingEnabled =
      height * plot.density < this.#canvas.height - 1 ||
      (right - left) * plot.density < grid.width - 1;
    plot.pen.drawImage(this.#canvas, left, plot.area.top, right - left, height);
  }
}
