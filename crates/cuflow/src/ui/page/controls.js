import { getVariables, setVariable } from "./api.js";
import { html, setText } from "./dom.js";
import { WIDGETS } from "./widgets.js";

let controlsMade = 0;

/** All of a variable but its value. @param {Variable} variable */
const formOf = (variable) => JSON.stringify({ ...variable, value: null });

/** One variable's label, input and error. */
class Control {
  /** Values still to be sent, of which the first is on its way. @type {unknown[]} */
  #queue = [];
  #error = html("p", { class: "error", role: "alert" });
  #variable;
  #widget;
  #set;

  /** @param {Variable} variable @param {(value: unknown) => Promise<void>} set */
  constructor(variable, set) {
    this.#variable = variable;
    this.#set = set;
    this.form = formOf(variable);
    this.#widget = WIDGETS[variable.control](variable, (value) => this.#send(value));
    const { field, track } = this.#widget;
    field.id = `control-${controlsMade++}`;
    this.element = html(
      "div",
      { class: "control", "data-name": variable.name },
      html("label", { for: field.id, title: variable.name }, variable.label),
      html(
        "span",
        { class: "field" },
        field,
        html("span", { class: "quiet" }, variable.unit ?? ""),
      ),
      track ?? "",
      html("p", { class: "doc" }, variable.doc ?? ""),
      this.#error,
    );
  }

  /** @param {Variable} variable */
  show(variable) {
    this.#variable = variable;
    if (!this.#queue.length) this.#widget.show(variable.value);
  }

  /** @param {unknown} value */
  async #send(value) {
    // Only the latest value matters, except of a button, whose every press and release does.
    if (this.#variable.control !== "button") this.#queue.splice(1);
    if (this.#queue.push(value) > 1) return;
    for (; this.#queue.length; this.#queue.shift()) {
      let problem = "";
      try {
        await this.#set(this.#queue[0]);
      } catch (error) {
        problem = /** @type {Error} */ (error).message;
      }
      setText(this.#error, problem);
      this.#widget.field.ariaInvalid = `${problem !== ""}`;
    }
    this.show(this.#variable);
  }
}

/** The controls of a run, kept in step with its variables. */
export class Controls {
  /** @type {Map<string, Control>} */
  #controls = new Map();
  #changesMade = 0;
  #parent;

  /** @param {HTMLElement} parent @param {Variable[]} variables */
  constructor(parent, variables) {
    this.#parent = parent;
    parent.replaceChildren();
    this.#show(variables);
  }

  /** Picks up what others have changed. */
  async refresh() {
    const changesBefore = this.#changesMade;
    const variables = await getVariables();
    // An answer that a change overtook would put the old value back.
    if (changesBefore === this.#changesMade) this.#show(variables);
  }

  /** @param {string} name @param {unknown} value */
  async #set(name, value) {
    const variables = await setVariable(name, value);
    this.#changesMade++;
    this.#show(variables);
  }

  /** @param {Variable[]} variables */
  #show(variables) {
    for (const variable of variables) {
      let control = this.#controls.get(variable.name);
      // A range or a list of choices may itself depend on another variable.
      if (control?.form !== formOf(variable)) {
        const outdated = control?.element;
        control = new Control(variable, (value) => this.#set(variable.name, value));
        this.#controls.set(variable.name, control);
        if (outdated) outdated.replaceWith(control.element);
        else this.#parent.append(control.element);
      }
      control.show(variable);
    }
  }
}
