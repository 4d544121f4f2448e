// What the HTTP API sends, and the few shapes that several modules share. Only the type check reads this.

type Placement = "host" | "device" | "copy";

interface Stage {
  name: string;
  placement: Placement;
  inputs: { edge: string; via: string[] }[];
  outputs: { edge: string; dtype: string; shape: number[] }[];
  posts: { from: string; to: string }[];
  ends_because: string | null;
}

interface Graph {
  title: string;
  device: string;
  stages: Stage[];
}

interface StageStats {
  name: string;
  load: number;
  gpu_seconds: number | null;
  gpu_share: number | null;
  host_seconds: number;
  host_share: number;
  tallies: { name: string; count: number; is_loss: boolean }[];
  edges: { edge: string; rate: number; fill: number }[];
}

interface Stats {
  seconds: number;
  bottleneck: { stage: string; real_time: boolean } | null;
  copy_overlap: number | null;
  stages: StageStats[];
}

interface Variable {
  name: string;
  label: string;
  doc: string | null;
  unit: string | null;
  value: unknown;
  control: "slider" | "number" | "choice" | "switch" | "button" | "text" | "label";
  min: number | null;
  max: number | null;
  step: number | null;
  is_integer: boolean;
  choices: { label: string; value: unknown }[];
}

interface Span {
  from: number;
  to: number;
}

interface Axis extends Span {
  name: string;
  unit: string;
  fixed?: boolean;
}

/** Where values lie along x: the i-th of `width` is at `first + step * i`. */
interface Grid {
  first: number;
  step: number;
  width: number;
}

interface Trace<Values = Float32Array> extends Grid {
  label: string;
  marks: "line" | "sweeps" | "band" | "bars" | "dots" | "rows";
  values: Values;
}

interface LevelMap<Values = Float32Array> extends Grid {
  values: Values;
  times?: number[];
  scale: Axis;
}

interface Frame<Values = Float32Array> {
  title: string;
  sequence: number;
  kind: "spectrum" | "waterfall" | "map" | "constellation" | "lines";
  notes: string[];
  readings: [string, string | number | null][];
  excuse: string | null;
  x: Axis;
  y: Axis;
  traces: Trace<Values>[];
  map: LevelMap<Values> | null;
}

interface Point {
  x: number;
  y: number;
}

/** What differs between the kinds of chart. */
interface Picture {
  /** The axes that fit the data, before any zoom. */
  axes(): { x: Axis; y: Axis; colours?: Axis };
  /** `isWhole` says that the frame stands alone, and does not follow on from the last. */
  take(frame: Frame, isWhole: boolean): void;
  draw(plot: import("./plot.js").Plot): void;
  /** What is under the cursor, which is given in the axes' units. */
  describe(at: Point, plot: import("./plot.js").Plot): string;
  /** How many values to ask for across so many device pixels. */
  columns?(pixels: number): number;
  tools?: HTMLElement[];
  reading?: HTMLElement;
}
