// Words for stages and their figures, which the diagram, the table and the verdict share.

import { roughly } from "./units.js";

/** @type {Record<Placement, string>} */
export const PLACEMENTS = { host: "Host", device: "GPU", copy: "Copy" };

/** The blocks that are fused in a stage. @param {Stage} stage */
export const membersOf = (stage) =>
  stage.placement === "copy" ? [stage.name] : stage.name.split("+");

/** @param {Stage["outputs"][number]} output @param {number} rate */
export const sayRate = (output, rate) => roughly(rate, output.shape.length ? "/s" : "S/s");

/** @param {StageStats} stats */
export const lossesOf = (stats) =>
  stats.tallies.filter((tally) => tally.is_loss && tally.count > 0);

/** @param {StageStats["tallies"]} tallies */
export const sayTallies = (tallies) =>
  tallies.map(({ name, count }) => `${name}: ${count.toLocaleString("en")}`).join(", ");

/**
 * A stage that sets the pace spends its time waiting for the clock, which is no load.
 * @param {StageStats} stats @param {string} role
 */
export const loadOf = (stats, role) => (role === "pacer" ? null : stats.load);

/**
 * The class that marks the stage that sets the pace, for better or worse.
 * @param {Stats} stats @param {string} name
 */
export function roleOf({ bottleneck }, name) {
  if (bottleneck?.stage !== name) return "";
  return bottleneck.real_time ? "pacer" : "bottleneck";
}
