import { html, setText } from "./dom.js";
import { lossesOf, sayTallies } from "./stages.js";
import { percent } from "./units.js";

const MOST_LOSSES_NAMED = 3;

/** Says in a sentence what sets the run's pace, and whether anything has been lost. */
export class Verdict {
  #before = html("span");
  #name = html("button", { type: "button", class: "name" });
  #after = html("span");
  #losses = html("span", { class: "losing" });
  #parent;

  /** @param {HTMLElement} parent @param {(name: string) => void} reveal */
  constructor(parent, reveal) {
    this.#parent = parent;
    this.#name.addEventListener("click", () => reveal(this.#name.textContent));
    parent.replaceChildren(this.#before, this.#name, this.#after, this.#losses);
  }

  /** @param {Stats} stats */
  show({ bottleneck, stages }) {
    let [kind, before, after] = ["", "No stage is holding the run up.", ""];
    if (bottleneck?.real_time) {
      [kind, before, after] = ["pacer", "Keeping up with real time: ", " sets the pace."];
    } else if (bottleneck) {
      const load = stages.find(({ name }) => name === bottleneck.stage)?.load ?? null;
      [kind, before, after] = ["bottleneck", "The bottleneck is ", `, at ${percent(load)} load.`];
    }
    this.#parent.className = kind;
    setText(this.#before, before);
    setText(this.#name, bottleneck?.stage ?? "");
    this.#name.hidden = !bottleneck;
    setText(this.#after, after);

    const losing = stages.filter((stage) => lossesOf(stage).length);
    const named = losing
      .slice(0, MOST_LOSSES_NAMED)
      .map((stage) => `${stage.name} (${sayTallies(lossesOf(stage))})`);
    if (losing.length > named.length) named.push(`${losing.length - named.length} more`);
    setText(this.#losses, named.length ? ` Data has been lost at ${named.join(", ")}.` : "");
  }
}
