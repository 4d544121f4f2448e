import { svg } from "./dom.js";
import { layOut } from "./layers.js";
import { STUB, StageBox } from "./stage-box.js";
import { membersOf } from "./stages.js";

const BEND = 34;
const MARGIN = 22;
/** Below this the text cannot be read, so the diagram scrolls instead. */
const SMALLEST_SCALE = 0.8;

/** @param {Point} from @param {Point} to */
function curve(from, to) {
  const reach = Math.max(Math.abs(to.x - from.x) / 2, BEND / 2);
  return `C${from.x + reach} ${from.y} ${to.x - reach} ${to.y} ${to.x} ${to.y}`;
}

/** @param {Point} tip */
const arrowhead = ({ x, y }) => svg("path", { class: "arrow", d: `M${x} ${y}l-6 -3.5v7z` });

/** @param {Stage[]} stages */
function streamLinks(stages) {
  const writers = new Map(
    stages.flatMap(({ outputs }, from) =>
      outputs.map(({ edge }, output) => [edge, { from, output }]),
    ),
  );
  return stages.flatMap(({ inputs }, to) =>
    inputs.flatMap(({ edge }, input) => {
      const writer = writers.get(edge);
      return writer ? [{ ...writer, to, input }] : [];
    }),
  );
}

/** @param {Stage[]} stages */
function messageLinks(stages) {
  return stages.flatMap(({ posts }, from) =>
    posts.flatMap((post) => {
      const block = post.to.split(":")[0];
      const to = stages.findIndex((stage) => membersOf(stage).includes(block));
      return to < 0 ? [] : [{ from, to, title: `${post.from} → ${post.to}` }];
    }),
  );
}

/** The stages and what joins them, as SVG. */
export class Diagram {
  #boxes;

  /** @param {Stage[]} stages */
  constructor(stages) {
    const boxes = stages.map((stage) => new StageBox(stage));
    this.#boxes = new Map(stages.map(({ name }, index) => [name, boxes[index]]));
    const [streams, messages] = [streamLinks(stages), messageLinks(stages)];
    // Messages may go round a loop, so only those that go forwards shape the layout.
    const links = [...streams, ...messages.filter(({ from, to }) => from < to)];
    const layout = layOut(
      boxes.map(({ size }) => size),
      links,
      STUB + BEND,
    );
    const places = layout.boxes;

    const wires = streams.flatMap(({ from, output, to, input }, index) => {
      const y = places[from].y + boxes[from].portOffset("outputs", output);
      const end = { x: places[to].x, y: places[to].y + boxes[to].portOffset("inputs", input) };
      let at = { x: places[from].x + places[from].width + STUB, y };
      let d = `M${at.x - STUB} ${y}H${at.x}`;
      for (const lane of layout.lanes[index]) {
        d += `${curve(at, lane)}h${lane.width + STUB}`;
        at = { x: lane.x + lane.width + STUB, y: lane.y };
      }
      d += curve(at, { x: end.x - 6, y: end.y });
      return [svg("path", { class: "wire", d }), arrowhead(end)];
    });
    const posts = messages.flatMap(({ from, to, title }) => {
      const start = { x: places[from].x + places[from].width, y: places[from].y + 9 };
      const end = { x: places[to].x, y: places[to].y + 9 };
      const overTheTop = `h8V${4 - MARGIN}H${end.x - 14}V${end.y}H${end.x}`;
      const d = `M${start.x} ${start.y}${start.x < end.x ? curve(start, end) : overTheTop}`;
      return [svg("path", { class: "wire message", d }, svg("title", {}, title)), arrowhead(end)];
    });
    for (const [index, box] of boxes.entries()) box.draw(places[index]);

    const [width, height] = [layout.width + 2 * MARGIN, layout.height + 2 * MARGIN];
    const viewBox = `${-MARGIN} ${-MARGIN} ${width} ${height}`;
    const parts = [...wires, ...posts, ...boxes.map((box) => box.element)];
    this.element = svg("svg", { viewBox }, ...parts);
    this.element.style.setProperty("--natural-width", `${width}px`);
    this.element.style.setProperty("--least-width", `${width * SMALLEST_SCALE}px`);
  }

  /** @param {Stats} stats */
  show(stats) {
    for (const box of this.#boxes.values()) box.show(stats);
  }

  /** Scrolls to a stage, and makes it blink. @param {string} name */
  reveal(name) {
    const element = this.#boxes.get(name)?.element;
    element?.scrollIntoView({ block: "center", inline: "center" });
    element?.animate({ opacity: [1, 0.25, 1] }, { duration: 450, iterations: 2 });
  }
}
