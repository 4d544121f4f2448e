// The inputs for each kind of variable.

import { html, setText } from "./dom.js";
import { roundStep } from "./units.js";

/**
 * @typedef {object} Widget
 * @property {HTMLElement} field What the variable's label names.
 * @property {HTMLElement} [track] A slider, which goes under the field.
 * @property {(value: unknown) => void} show
 *
 * @typedef {(value: unknown) => void} Send
 */

/** @type {[number, string][]} */
const SUFFIXES = [
  [1e9, "G"],
  [1e6, "M"],
  [1e3, "k"],
];

/**
 * As it could be typed back.
 * @param {unknown} value @returns {string}
 */
function spell(value) {
  if (Array.isArray(value)) return value.map(spell).join(", ");
  if (typeof value === "string") return value;
  if (typeof value !== "number") return JSON.stringify(value);
  const size = Math.abs(value);
  const [factor, suffix] = (size >= 1e4 && SUFFIXES.find(([least]) => size >= least)) || [1, ""];
  return Number((value / factor).toPrecision(12)) + suffix;
}

/** @param {unknown} a @param {unknown} b */
const isSame = (a, b) => JSON.stringify(a) === JSON.stringify(b);

/**
 * Sends what is typed as it is: the run reads `30k` and `2.4M / 4` itself.
 * @param {Variable} variable @param {Send} send @returns {Widget}
 */
function box(variable, send) {
  const field = html("input", { type: "text", autocomplete: "off", spellcheck: "false" });
  field.className = variable.control === "text" ? "words" : "figure";
  let [truth, isEdited] = ["", false];
  const commit = () => {
    if (isEdited) send(field.value);
    isEdited = false;
  };
  field.addEventListener("input", () => {
    isEdited = true;
  });
  field.addEventListener("blur", commit);
  field.addEventListener("keydown", ({ key }) => {
    if (key === "Enter") commit();
    if (key === "Escape") [field.value, isEdited] = [truth, false];
  });
  const show = (/** @type {unknown} */ value) => {
    truth = spell(value);
    if (!isEdited && field.value !== truth) field.value = truth;
  };
  return { field, show };
}

/** @param {Variable} variable @param {Send} send @returns {Widget} */
function slider(variable, send) {
  const [min, max] = [variable.min ?? 0, variable.max ?? 1];
  const step =
    variable.step ?? Math.max(roundStep((max - min) / 1000), variable.is_integer ? 1 : 0);
  const range = html("input", { type: "range", min, max, step, "aria-label": variable.label });
  const number = box(variable, send);
  const show = (/** @type {unknown} */ value) => {
    number.show(value);
    range.value = `${value}`;
    range.ariaValueText = `${spell(value)} ${variable.unit ?? ""}`.trim();
  };
  range.addEventListener("input", () => {
    show(range.valueAsNumber);
    send(range.valueAsNumber);
  });
  const ends = [min, max].map((end) => html("span", { class: "figure" }, spell(end)));
  return { field: number.field, track: html("div", { class: "track" }, range, ...ends), show };
}

/** @param {Variable} variable @param {Send} send @returns {Widget} */
function choice({ choices }, send) {
  const field = html("select", {}, ...choices.map(({ label }) => html("option", {}, label)));
  const unlisted = html("option", { disabled: "" });
  field.addEventListener("change", () => send(choices[field.selectedIndex].value));
  const show = (/** @type {unknown} */ value) => {
    let index = choices.findIndex((offered) => isSame(offered.value, value));
    if (index < 0) {
      setText(unlisted, spell(value));
      if (!unlisted.parentNode) field.append(unlisted);
      index = choices.length;
    } else {
      unlisted.remove();
    }
    if (field.selectedIndex !== index) field.selectedIndex = index;
  };
  return { field, show };
}

/** @param {Variable} variable @param {Send} send @returns {Widget} */
function toggle({ choices: [off, on] }, send) {
  const field = html("input", { type: "checkbox", role: "switch" });
  field.addEventListener("change", () => send((field.checked ? on : off).value));
  const show = (/** @type {unknown} */ value) => {
    field.checked = isSame(value, on.value);
  };
  return { field, show };
}

/** @param {Variable} variable @param {Send} send @returns {Widget} */
function pushButton({ choices: [released, pressed] }, send) {
  const field = html("button", { type: "button" }, "Press");
  let isDown = false;
  const push = (/** @type {boolean} */ down) => {
    if (down !== isDown) send((down ? pressed : released).value);
    isDown = down;
  };
  field.addEventListener("pointerdown", (event) => push(event.button === 0));
  field.addEventListener("keydown", ({ key }) => [" ", "Enter"].includes(key) && push(true));
  for (const type of ["pointerup", "pointerleave", "pointercancel", "keyup", "blur"]) {
    field.addEventListener(type, () => push(false));
  }
  return { field, show: (value) => field.classList.toggle("down", isSame(value, pressed.value)) };
}

/** @returns {Widget} */
function readOnly() {
  const field = html("output", { class: "figure", "aria-live": "off" });
  return { field, show: (value) => setText(field, spell(value)) };
}

/** @type {Record<Variable["control"], (variable: Variable, send: Send) => Widget>} */
export const WIDGETS = {
  slider,
  number: box,
  text: box,
  choice,
  switch: toggle,
  button: pushButton,
  label: readOnly,
};
