// Numbers as an instrument shows them.

const PREFIXES = ["p", "n", "µ", "m", "", "k", "M", "G", "T"];
const UNITS_WITH_PREFIXES = new Set(["Hz", "s", "S/s", "/s", "V", "A", "W", "m"]);

/** @param {number} value @param {number} low @param {number} high */
export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

/**
 * The least of 1, 2 or 5 times a power of ten that is no less than `least`.
 * @param {number} least
 */
export function roundStep(least) {
  const exponent = Math.floor(Math.log10(least));
  const steps = [1, 2, 5, 10].map((digit) => Number(`${digit}e${exponent}`));
  return steps.find((step) => step >= least * (1 - 1e-9)) ?? 1;
}

/** @param {number} size @param {string} unit */
function prefixed(size, unit) {
  if (!UNITS_WITH_PREFIXES.has(unit) || !(size > 0)) return { factor: 1, unit };
  const thousands = clamp(Math.floor(Math.log10(size) / 3 + 1e-9), -4, 4);
  return { factor: 1000 ** thousands, unit: PREFIXES[thousands + 4] + unit };
}

/**
 * With just the digits that tell apart values `resolution` apart.
 * @param {number} value @param {number} resolution
 */
function digits(value, resolution) {
  const last = Math.floor(Math.log10(resolution) + 1e-9);
  const size = Math.abs(value);
  let text = value.toFixed(clamp(-last, 0, 15));
  if (size >= 1e7 || (size < 1e-4 && last < -5)) {
    const decimals = clamp(Math.floor(Math.log10(size)) - last, 0, 15);
    text = size < resolution / 2 ? "0" : value.toExponential(decimals).replace("e+", "e");
  }
  return Number(text) === 0 ? text.replace("-", "") : text.replaceAll("-", "−");
}

/**
 * A value on an axis, with the prefix of that axis's ticks.
 * @param {number} value @param {Axis} axis @param {number} resolution
 */
export function measure(value, axis, resolution) {
  if (!Number.isFinite(value)) return "–";
  const { factor, unit } = prefixed(Math.max(Math.abs(axis.from), Math.abs(axis.to)), axis.unit);
  return `${digits(value / factor, Math.abs(resolution) / factor)} ${unit}`.trim();
}

/**
 * To three figures.
 * @param {number | null} value @param {string} unit
 */
export function roughly(value, unit) {
  if (value === null) return "–";
  const rounded = Number(value.toPrecision(3));
  const size = Math.abs(rounded);
  return measure(rounded, { name: "", unit, from: 0, to: size }, size / 100 || 1);
}

/** @param {number | null} share */
export function percent(share) {
  if (share === null) return "–";
  return `${(share * 100).toFixed(share >= 0.0005 && share < 0.0995 ? 1 : 0)}%`;
}

/** @param {number} seconds */
export function clock(seconds) {
  const [hours, minutes, rest] = [seconds / 3600, (seconds / 60) % 60, seconds % 60].map(
    Math.floor,
  );
  const pad = (/** @type {number} */ count) => `${count}`.padStart(2, "0");
  return `${hours ? `${hours}:${pad(minutes)}` : minutes}:${pad(rest)}`;
}

/**
 * At most about `most` round values along an axis, and a title with the unit that they are in.
 * @param {Axis} axis @param {number} most
 */
export function ticks(axis, most) {
  const [low, high] = [Math.min(axis.from, axis.to), Math.max(axis.from, axis.to)];
  const step = roundStep((high - low) / Math.max(most, 2));
  const { factor, unit } = prefixed(Math.max(-low, high), axis.unit);
  const first = Math.ceil(low / step - 1e-6);
  const count = clamp(Math.floor(high / step + 1e-6) - first + 1, 0, 100);
  const marks = Array.from({ length: count }, (_, index) => {
    const value = (first + index) * step;
    return { value, label: digits(value / factor, step / factor) };
  });
  return { marks, title: axis.name && unit ? `${axis.name} (${unit})` : axis.name || unit };
}
