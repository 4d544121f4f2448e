import { html, onToggle, setText } from "./dom.js";
import { loadOf, lossesOf, PLACEMENTS, roleOf, sayRate, sayTallies } from "./stages.js";
import { percent, roughly } from "./units.js";

/** @typedef {{heading: string, say: (stats: StageStats, stage: Stage) => string}} Column */

/** The diagram has each output's. @type {Column["say"]} */
function sayRates({ edges }, { outputs }) {
  const rates = edges.map(({ rate }, index) => sayRate(outputs[index], rate));
  if (rates.length < 2) return rates.join("");
  return new Set(rates).size === 1 ? `${rates.length} × ${rates[0]}` : `${rates[0]}, …`;
}

/** @type {Column[]} */
const GPU_COLUMNS = [
  { heading: "GPU share", say: (stats) => percent(stats.gpu_share) },
  { heading: "GPU time", say: (stats) => roughly(stats.gpu_seconds, "s") },
  { heading: "Host share", say: (stats) => percent(stats.host_share) },
];

/** @type {Column[]} */
const COLUMNS = [
  { heading: "Host time", say: (stats) => roughly(stats.host_seconds, "s") },
  { heading: "Output", say: sayRates },
  {
    heading: "Fill",
    say: ({ edges }) => (edges.length ? percent(Math.max(...edges.map(({ fill }) => fill))) : ""),
  },
];

/** A row for each stage, in the order of the flow or of their loads. */
export class StageTable {
  #body = html("tbody");
  #rows;

  /** @param {Graph} graph @param {(name: string) => void} reveal */
  constructor({ stages, device }, reveal) {
    const columns = device === "CPU" ? COLUMNS : [...GPU_COLUMNS, ...COLUMNS];
    this.#rows = stages.map((stage) => new Row(stage, columns, reveal));
    const title = "Puts the busiest first";
    const sort = html("button", { type: "button", "aria-pressed": "false", title }, "Load");
    onToggle(sort, (byLoad) => this.#order(byLoad));
    const headings = [
      ...["Stage", "Runs on"].map((heading) => html("th", {}, heading)),
      html("th", {}, sort),
      ...columns.map(({ heading }) => html("th", { class: "number" }, heading)),
      html("th", {}, "Overruns and counts"),
    ];
    this.element = html("table", {}, html("thead", {}, html("tr", {}, ...headings)), this.#body);
    this.#order(false);
  }

  /** Only when asked: rows that moved by themselves could not be read. @param {boolean} byLoad */
  #order(byLoad) {
    const rows = [...this.#rows].sort((a, b) => (byLoad ? b.load - a.load : 0));
    this.#body.replaceChildren(...rows.map((row) => row.element));
  }

  /** @param {Stats} stats */
  show(stats) {
    for (const row of this.#rows) row.show(stats);
  }
}

class Row {
  load = 0;
  #bar = html("span");
  #load = html("span", { class: "figure" });
  #tallies = html("td", { class: "tallies" });
  #stage;
  #cells;

  /** @param {Stage} stage @param {Column[]} columns @param {(name: string) => void} reveal */
  constructor(stage, columns, reveal) {
    this.#stage = stage;
    this.#cells = columns.map(({ say }) => ({ say, cell: html("td", { class: "number figure" }) }));
    const name = html("button", { type: "button", class: "name", title: stage.name }, stage.name);
    name.addEventListener("click", () => reveal(stage.name));
    this.element = html(
      "tr",
      {},
      html("th", { scope: "row" }, name),
      html("td", { class: `placement ${stage.placement}` }, PLACEMENTS[stage.placement]),
      html("td", { class: "load" }, html("span", { class: "gauge" }, this.#bar), this.#load),
      ...this.#cells.map(({ cell }) => cell),
      this.#tallies,
    );
  }

  /** @param {Stats} stats */
  show(stats) {
    const own = stats.stages.find(({ name }) => name === this.#stage.name);
    if (!own) return;
    const role = roleOf(stats, own.name);
    const load = loadOf(own, role);
    this.load = load ?? 0;
    this.element.className = role;
    this.#bar.style.width = `${this.load * 100}%`;
    setText(this.#load, load === null ? "pacing" : percent(load));
    for (const { say, cell } of this.#cells) setText(cell, say(own, this.#stage));
    setText(this.#tallies, sayTallies(own.tallies));
    this.#tallies.classList.toggle("losing", lossesOf(own).length > 0);
  }
}
