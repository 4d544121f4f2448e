import { setText, svg } from "./dom.js";
import { loadOf, lossesOf, membersOf, PLACEMENTS, roleOf, sayRate, sayTallies } from "./stages.js";
import { clamp, percent, roughly } from "./units.js";

const [PADDING, LINE, HEADING, GAUGE, PORT] = [9, 15, 21, 4, 34];
const [CHARACTER_WIDTH, MOST_CHARACTERS, MOST_MEMBERS] = [7.3, 26, 6];
/** The room that an output's rate and fill take, to the right of its box. */
export const STUB = 62;

/** Keeps both ends, since names often differ only in the last. @param {string} name */
function shorten(name) {
  const letters = [...name];
  if (letters.length <= MOST_CHARACTERS) return name;
  return `${letters.slice(0, 10).join("")}…${letters.slice(11 - MOST_CHARACTERS).join("")}`;
}

/** @param {number} x @param {number} y @param {number} width */
function gauge(x, y, width) {
  const level = svg("rect", { class: "level", x, y, width: 0, height: GAUGE, rx: 1 });
  const trough = svg("rect", { class: "trough", x, y, width, height: GAUGE, rx: 1 });
  return {
    element: svg("g", {}, trough, level),
    set: (/** @type {number} */ share) =>
      level.setAttribute("width", `${clamp(share, 0, 1) * width}`),
  };
}

/** One stage in the diagram, with the rate and fill of each of its outputs. */
export class StageBox {
  element = svg("g");
  /** @type {((stats: StageStats, role: string) => void)[]} */
  #updates = [];
  #stage;
  #lines;

  /** @param {Stage} stage */
  constructor(stage) {
    this.#stage = stage;
    const members = membersOf(stage);
    const listed = members.slice(0, members.length > MOST_MEMBERS ? MOST_MEMBERS - 1 : undefined);
    const via = [...new Set(stage.inputs.flatMap((input) => input.via))];
    this.#lines = listed.map((name) => ({ text: shorten(name), kind: "member" }));
    if (listed.length < members.length) {
      this.#lines.push({ text: `and ${members.length - listed.length} more`, kind: "aside" });
    }
    if (via.length) this.#lines.push({ text: shorten(`via ${via.join(", ")}`), kind: "aside" });

    const longest = Math.max(...this.#lines.map(({ text }) => text.length));
    const figures = stage.placement === "host" ? 1 : 2;
    this.size = {
      width: Math.max(Math.ceil(longest * CHARACTER_WIDTH) + 2 * PADDING, figures > 1 ? 136 : 112),
      height: Math.max(
        HEADING + (this.#lines.length + figures) * LINE + PADDING + 2,
        stage.outputs.length * PORT,
      ),
    };
  }

  /**
   * How far down the box one of its ports is.
   * @param {"inputs" | "outputs"} side @param {number} index
   */
  portOffset(side, index) {
    return (this.size.height * (index + 0.5)) / this.#stage[side].length;
  }

  /** @param {Point & {width: number}} place */
  draw({ x, y, width }) {
    const [stage, { height }] = [this.#stage, this.size];
    const fused = membersOf(stage).length;
    const heading = PLACEMENTS[stage.placement] + (fused > 1 ? ` · ${fused} fused` : "");
    const boundary = stage.ends_because ? `\nFusion stops here: ${stage.ends_because}` : "";
    const flag = svg("text", { class: "flag", x: width / 2, y: -4 });
    this.element.setAttribute("transform", `translate(${x} ${y})`);
    this.element.append(
      svg("title", {}, stage.name + boundary),
      svg("rect", { class: "body", width, height, rx: 5 }),
      svg("text", { class: "placement", x: PADDING, y: 15 }, heading),
      ...this.#lines.map(({ text, kind }, index) =>
        svg("text", { class: kind, x: PADDING, y: HEADING + 11 + index * LINE }, text),
      ),
      flag,
    );
    this.#updates.push((stats, role) => {
      const losses = lossesOf(stats);
      const classes = ["stage", stage.placement, role, losses.length ? "losing" : ""];
      this.element.setAttribute("class", classes.join(" "));
      const words = { bottleneck: "bottleneck", pacer: "sets the pace" }[role] ?? "";
      const loss = shorten(sayTallies(losses.slice(0, 1)));
      setText(flag, role === "bottleneck" ? words : loss || words);
    });
    this.#drawLoad(width, height);
    for (const index of stage.outputs.keys()) this.#drawOutput(index, width);
  }

  /** @param {number} width @param {number} height */
  #drawLoad(width, height) {
    const baseline = height - PADDING;
    const bar = gauge(PADDING, baseline - 5, width - 2 * PADDING - 60);
    const load = svg("text", { class: "figure end", x: width - PADDING, y: baseline });
    const gpu = svg("text", { class: "figure", x: PADDING, y: baseline - LINE });
    this.element.append(bar.element, load, gpu);
    this.#updates.push((stats, role) => {
      const share = loadOf(stats, role);
      bar.set(share ?? 0);
      setText(load, share === null ? "pacing" : `load ${percent(share)}`);
      if (this.#stage.placement === "host" || stats.gpu_seconds === null) return;
      setText(gpu, `GPU ${percent(stats.gpu_share)} · ${roughly(stats.gpu_seconds, "s")}`);
    });
  }

  /** @param {number} index @param {number} left */
  #drawOutput(index, left) {
    const output = this.#stage.outputs[index];
    const y = this.portOffset("outputs", index);
    const rate = svg("text", { class: "figure", x: left + 5, y: y - 5 });
    const fill = svg("text", { class: "figure end", x: left + STUB - 2, y: y + 13 });
    const bar = gauge(left + 5, y + 7, STUB - 40);
    const type = output.dtype + (output.shape.length ? `[${output.shape.join(", ")}]` : "");
    const title = svg("title", {}, `${output.edge}: ${type}\nIts rate, and how full its buffer is`);
    this.element.append(svg("g", { class: "output" }, title, rate, bar.element, fill));
    this.#updates.push((stats) => {
      const edge = stats.edges.find(({ edge }) => edge === output.edge);
      if (!edge) return;
      setText(rate, sayRate(output, edge.rate));
      setText(fill, `${Math.round(edge.fill * 100)}%`);
      bar.set(edge.fill);
    });
  }

  /** @param {Stats} stats */
  show(stats) {
    const own = stats.stages.find(({ name }) => name === this.#stage.name);
    if (!own) return;
    for (const update of this.#updates) update(own, roleOf(stats, own.name));
  }
}
