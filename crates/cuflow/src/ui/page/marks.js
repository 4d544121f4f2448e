// Draws one trace on a plot.

/** @import { Plot } from "./plot.js" */

/** @param {Grid} grid @param {number} x */
export const nearestIndex = (grid, x) => Math.round((x - grid.first) / grid.step) || 0;

/** @param {Grid} a @param {Grid} b */
export const isSameGrid = (a, b) => a.first === b.first && a.step === b.step && a.width === b.width;

/** @param {{values: Float32Array, width: number}} table */
export function rowsOf({ values, width }) {
  const length = width ? Math.floor(values.length / width) : 0;
  return Array.from({ length }, (_, row) => values.subarray(row * width, (row + 1) * width));
}

/**
 * The unbroken stretches of a line, in pixels.
 * @param {Plot} plot @param {Grid} grid @param {Float32Array} values
 */
function stretches(plot, grid, values) {
  /** @type {Point[][]} */
  const found = [[]];
  for (let i = 0; i < values.length; i++) {
    const last = found[found.length - 1];
    if (Number.isFinite(values[i])) {
      last.push({ x: plot.across(grid.first + grid.step * i), y: plot.down(values[i]) });
    } else if (last.length) {
      found.push([]);
    }
  }
  return found.filter((points) => points.length);
}

/** @param {Plot} plot @param {Grid} grid @param {Float32Array} values @param {string} colour */
export function drawLine(plot, grid, values, colour) {
  const { pen } = plot;
  const isCrowded = Math.abs(plot.across(grid.step) - plot.across(0)) < 2;
  // Browsers draw a line of one device pixel many times faster than a wider one.
  pen.lineWidth = isCrowded ? 1 / plot.density : 1.5;
  pen.lineJoin = "bevel";
  pen.strokeStyle = pen.fillStyle = colour;
  for (const points of stretches(plot, grid, values)) {
    if (points.length === 1) pen.fillRect(points[0].x - 1, points[0].y - 1, 2, 2);
    pen.beginPath();
    for (const { x, y } of points) pen.lineTo(x, y);
    pen.stroke();
  }
}

/** @param {Plot} plot @param {Grid} grid @param {Float32Array} values @param {string} colour */
export function shadeBelow(plot, grid, values, colour) {
  const { pen, area } = plot;
  const bottom = area.top + area.height;
  const fade = pen.createLinearGradient(0, area.top, 0, bottom);
  fade.addColorStop(0, `${colour}60`);
  fade.addColorStop(1, `${colour}14`);
  pen.fillStyle = fade;
  for (const points of stretches(plot, grid, values)) {
    pen.beginPath();
    pen.moveTo(points[0].x, bottom);
    for (const { x, y } of points) pen.lineTo(x, y);
    pen.lineTo(points[points.length - 1].x, bottom);
    pen.fill();
  }
}

/**
 * An upright bar at each place, between the two values that `ends` gives.
 * @param {Plot} plot @param {Grid} grid @param {string} colour @param {(i: number) => number[]} ends
 */
function drawColumns(plot, grid, colour, ends) {
  const edge = (/** @type {number} */ i) =>
    Math.round(plot.across(grid.first + grid.step * (i - 0.5)) * plot.density) / plot.density;
  for (let i = 0; i < grid.width; i++) {
    const [low, high] = ends(i).map((value) => plot.down(value));
    plot.fill(colour, edge(i), high - 0.5, edge(i + 1) - edge(i), low - high + 1);
  }
}

/**
 * A band's low and high, stretched to meet those before, or a steep edge would fall apart.
 * @param {Float32Array} pairs @param {number} i
 */
function joinedPair(pairs, i) {
  const [lowBefore, highBefore, low, high] = [-2, -1, 0, 1].map((at) => pairs[2 * i + at]);
  if (!Number.isFinite(lowBefore + highBefore)) return [low, high];
  return [Math.min(low, highBefore), Math.max(high, lowBefore)];
}

/** @param {Plot} plot @param {Trace} trace @param {string} colour */
export function drawTrace(plot, trace, colour) {
  const { pen } = plot;
  const { marks, values } = trace;
  if (marks === "dots") {
    const count = values.length / 2;
    const size = count > 5000 ? 1.5 : 2.5;
    pen.globalAlpha = count > 200 ? 0.5 : 1;
    pen.fillStyle = colour;
    for (let i = 0; i < values.length; i += 2) {
      const [x, y] = [plot.across(values[i]), plot.down(values[i + 1])];
      pen.fillRect(x - size / 2, y - size / 2, size, size);
    }
  } else if (marks === "band") {
    pen.globalAlpha = 0.7;
    drawColumns(plot, trace, colour, (i) => joinedPair(values, i));
  } else if (marks === "bars") {
    pen.globalAlpha = 0.7;
    drawColumns(plot, trace, colour, (i) => [0, values[i]]);
  } else {
    const rows = rowsOf(trace);
    pen.globalAlpha = Math.max(1 / Math.sqrt(rows.length), 0.15);
    for (const row of rows) drawLine(plot, trace, row, colour);
  }
  pen.globalAlpha = 1;
}
