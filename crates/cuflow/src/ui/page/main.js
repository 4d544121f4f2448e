// Finds the run, builds the page for it, and starts again when another takes its place.

import { getGraph, getPlots, getStats, getVariables, Refusal, Silence, sleep } from "./api.js";
import { Chart } from "./chart.js";
import { darkScheme } from "./colours.js";
import { Controls } from "./controls.js";
import { Diagram } from "./diagram.js";
import { byId, isPressed, onToggle, setText } from "./dom.js";
import { StageTable } from "./stage-table.js";
import { clock, percent } from "./units.js";
import { Verdict } from "./verdict.js";

const STATS_MS = 500;
const RECONNECT_MS = 1000;

/** @type {Chart[]} */
let charts = [];

/** @param {"Live" | "Ended" | "Refused" | "Failed"} state @param {string} trouble */
function showState(state, trouble) {
  document.body.dataset.state = state;
  setText(byId("state"), state);
  setText(byId("trouble"), trouble);
  byId("trouble").hidden = !trouble;
  for (const id of ["controls", "pause"]) byId(id).toggleAttribute("disabled", state !== "Live");
}

/** @param {unknown} error */
function showFailure(error) {
  if (error instanceof Silence) {
    const shown = byId("run").hidden ? "" : "This is the last that it showed. ";
    const next = "The page will pick up a new run at this address.";
    showState("Ended", `The run has ended, or cannot be reached. ${shown}${next}`);
  } else if (error instanceof Refusal && error.status === 401) {
    const cure = "Open the whole address that cuflow printed, with its #token=…";
    showState("Refused", `The token is missing or wrong. ${cure}`);
  } else if (error instanceof Refusal) {
    showState("Refused", error.message);
  } else {
    showState("Failed", `The page has failed: ${error}`);
    reportError(error);
  }
}

/** @param {Graph} graph @returns {(stats: Stats) => void} */
function buildFlowgraph(graph) {
  const diagram = new Diagram(graph.stages);
  const reveal = (/** @type {string} */ name) => diagram.reveal(name);
  const table = new StageTable(graph, reveal);
  const verdict = new Verdict(byId("verdict"), reveal);
  byId("diagram").replaceChildren(diagram.element);
  byId("stages").replaceChildren(table.element);
  return (stats) => {
    for (const view of [diagram, table, verdict]) view.show(stats);
    setText(byId("elapsed"), clock(stats.seconds));
    const overlap = `${percent(stats.copy_overlap)} of copy time overlaps kernels`;
    setText(byId("overlap"), stats.copy_overlap === null ? "" : overlap);
  };
}

/** Returns if another run takes the address, and throws if none answers. @param {AbortSignal} ended */
async function followRun(ended) {
  const graph = await getGraph();
  let [plots, variables, stats] = await Promise.all([getPlots(), getVariables(), getStats()]);
  document.title = `${graph.title} · cuflow`;
  setText(byId("title"), graph.title);
  setText(byId("device"), graph.device);
  const showStats = buildFlowgraph(graph);
  const controls = new Controls(byId("controls"), variables);
  byId("controls-panel").hidden = !variables.length;
  charts = plots.map((plot) => new Chart(plot));
  byId("charts").replaceChildren(...charts.map((chart) => chart.element));
  byId("pause").hidden = !plots.length;
  byId("pause").ariaPressed = "false";
  byId("run").hidden = false;
  showState("Live", "");
  for (const chart of charts) chart.follow(ended, () => isPressed(byId("pause")));

  for (let seconds = 0; stats.seconds >= seconds; stats = await getStats()) {
    seconds = stats.seconds;
    showStats(stats);
    await sleep(STATS_MS);
    await controls.refresh();
  }
}

onToggle(byId("pause"), (paused) => setText(byId("state"), paused ? "Paused" : "Live"));
onToggle(byId("fit"), (fits) => byId("diagram").classList.toggle("fitted", fits));
darkScheme.addEventListener("change", () => {
  for (const chart of charts) chart.redraw();
});

for (;;) {
  const run = new AbortController();
  await followRun(run.signal).catch(showFailure);
  run.abort();
  await sleep(RECONNECT_MS);
}
