// Lays out a directed graph without cycles, in columns from left to right.

const ROW_GAP = 18;
const LANE_HEIGHT = 2;
const SWEEPS = 4;

/**
 * @typedef {{width: number, height: number}} Size
 * @typedef {Size & Point & {layer: number, before: Box[], after: Box[]}} Box
 */

/** @param {Box} box */
const middleOf = (box) => box.y + box.height / 2;

/**
 * Puts each box of a column as near to its neighbours on one side as the others allow.
 * @param {Box[]} column @param {"before" | "after"} side
 */
function align(column, side) {
  const wishes = column.map((box) => {
    const near = box[side].length ? box[side] : [box];
    return { box, middle: near.reduce((sum, other) => sum + middleOf(other), 0) / near.length };
  });
  wishes.sort((a, b) => a.middle - b.middle);

  // Boxes that would overlap are stacked, and the stack goes where they would be on average.
  /** @type {{boxes: Box[], top: number, height: number}[]} */
  const stacks = [];
  for (const { box, middle } of wishes) {
    let stack = { boxes: [box], top: middle - box.height / 2, height: box.height + ROW_GAP };
    for (
      let above = stacks.at(-1);
      above && above.top + above.height > stack.top;
      above = stacks.at(-1)
    ) {
      const boxes = [...above.boxes, ...stack.boxes];
      const tops = above.top * above.boxes.length + (stack.top - above.height) * stack.boxes.length;
      stack = { boxes, top: tops / boxes.length, height: above.height + stack.height };
      stacks.pop();
    }
    stacks.push(stack);
  }
  for (let { boxes, top } of stacks) {
    for (const box of boxes) {
      box.y = top;
      top += box.height + ROW_GAP;
    }
  }
}

/**
 * Each link must go from an earlier node to a later. One that skips columns gets a lane through each.
 * @param {Size[]} sizes @param {{from: number, to: number}[]} links @param {number} columnGap
 */
export function layOut(sizes, links, columnGap) {
  /** @type {(size: Size, layer: number) => Box} */
  const boxAt = (size, layer) => ({ ...size, x: 0, y: 0, layer, before: [], after: [] });
  const boxes = sizes.map((size) => boxAt(size, 0));
  for (const { from, to } of [...links].sort((a, b) => a.to - b.to)) {
    boxes[to].layer = Math.max(boxes[to].layer, boxes[from].layer + 1);
  }
  // A source sits next to what it feeds, rather than at the far left.
  for (let index = boxes.length - 1; index >= 0; index--) {
    const fed = links.filter(({ from }) => from === index).map(({ to }) => boxes[to].layer);
    if (fed.length) boxes[index].layer = Math.min(...fed) - 1;
  }

  const lanes = links.map(({ from, to }) => {
    const length = boxes[to].layer - boxes[from].layer - 1;
    const between = Array.from({ length }, (_, index) =>
      boxAt({ width: 0, height: LANE_HEIGHT }, boxes[from].layer + 1 + index),
    );
    const path = [boxes[from], ...between, boxes[to]];
    for (let index = 1; index < path.length; index++) {
      path[index - 1].after.push(path[index]);
      path[index].before.push(path[index - 1]);
    }
    return between;
  });

  const all = boxes.concat(lanes.flat());
  /** @type {Box[][]} */
  const columns = [];
  for (const box of all) {
    columns[box.layer] ??= [];
    columns[box.layer].push(box);
  }
  for (let sweep = 0; sweep < SWEEPS; sweep++) {
    for (const column of [...columns].reverse()) align(column, "after");
    for (const column of columns) align(column, "before");
  }

  const top = all.reduce((least, box) => Math.min(least, box.y), Infinity);
  let left = 0;
  for (const column of columns) {
    const width = Math.max(...column.map((box) => box.width));
    for (const box of column) Object.assign(box, { x: left, y: Math.round(box.y - top), width });
    left += width + columnGap;
  }
  const height = all.reduce((most, box) => Math.max(most, box.y + box.height), 0);
  return { boxes, lanes, width: Math.max(left - columnGap, 0), height };
}
