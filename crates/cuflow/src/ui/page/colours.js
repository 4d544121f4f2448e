// The colours of canvases: the stylesheet's for lines and text, and one ramp for levels.

export const TRACE_COLOURS = 6;
export const darkScheme = matchMedia("(prefers-color-scheme: dark)");

function readTheme() {
  const style = getComputedStyle(document.documentElement);
  const named = (/** @type {string} */ name) => style.getPropertyValue(`--${name}`).trim();
  return {
    screen: named("screen"),
    grid: named("grid"),
    border: named("border"),
    text: named("text"),
    quiet: named("quiet"),
    held: named("held"),
    font: `11px ${named("sans")}`,
    traces: Array.from({ length: TRACE_COLOURS }, (_, index) => named(`trace-${index}`)),
  };
}

export let theme = readTheme();
darkScheme.addEventListener("change", () => {
  theme = readTheme();
});

/** @param {number} index */
export const traceColour = (index) => theme.traces[index % TRACE_COLOURS];

// Lightness rises all the way, so that it reads in grey and to the colour-blind.
const RAMP = [
  [6, 9, 24],
  [20, 36, 92],
  [22, 88, 152],
  [24, 148, 168],
  [96, 200, 132],
  [236, 226, 84],
  [255, 252, 232],
];

export const rampStops = RAMP.map(([red, green, blue]) => `rgb(${red} ${green} ${blue})`);

/** @param {number[]} rgb */
const pixel = (rgb) => new Uint32Array(Uint8ClampedArray.of(...rgb, 255).buffer)[0];

const NOT_A_NUMBER = pixel([128, 128, 128]);
const SHADES = Uint32Array.from({ length: 256 }, (_, shade) => {
  const along = (shade / 256) * (RAMP.length - 1);
  const [below, above] = RAMP.slice(Math.floor(along));
  return pixel(below.map((part, index) => part + (above[index] - part) * (along % 1)));
});

/** @param {Float32Array} levels @param {Span} scale @param {Uint32Array} pixels */
export function shade(levels, scale, pixels) {
  const gain = 255 / (scale.to - scale.from);
  for (let i = 0; i < levels.length; i++) {
    const index = Math.min(Math.max((levels[i] - scale.from) * gain, 0), 255);
    pixels[i] = Number.isNaN(index) ? NOT_A_NUMBER : SHADES[index | 0];
  }
}
