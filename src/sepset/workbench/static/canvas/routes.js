// Bending arcs around other nodes. One that passed behind a node would seem to start there.
import { controlPoint } from "./geometry.js";

const BENDS = [0, 24, -24, 48, -48, 76, -76, 108, -108, 145, -145, 190, -190];
const LAG_BEND = 26; // Keeps an arc from an earlier step apart from one within the step.
const CLEARANCE = 8,
  SAMPLE_GAP = 22,
  MOST_SAMPLES = 60,
  CELL = 256,
  MOST_ROUTED = 400;

/** Return the bend of each arc: the least that clears the most. */
export function bendsOf(arcs, boxes) {
  const lagged = (arc) => LAG_BEND * Math.min(arc.lag, 4);
  if (arcs.length > MOST_ROUTED) return arcs.map(lagged);
  const grid = gridOf(boxes);
  return arcs.map((arc) => {
    if (arc.lag) return lagged(arc);
    const [from, to] = [boxes.get(arc.from), boxes.get(arc.to)];
    let [best, least] = [0, Infinity];
    for (const bend of BENDS) {
      const hits = hidden(from, to, bend, grid);
      const cost = hits + Math.abs(bend) / 60;
      if (!hits) return bend;
      if (cost < least) [best, least] = [bend, cost];
    }
    return best;
  });
}

const cellOf = (x, y) => Math.floor(x / CELL) * 65536 + Math.floor(y / CELL);

/** Index the boxes by the cells that they touch. No box is larger than a cell, so its corners tell. */
function gridOf(boxes) {
  const grid = new Map();
  for (const box of boxes.values()) {
    const [dx, dy] = [box.width / 2 + CLEARANCE, box.height / 2 + CLEARANCE];
    const corners = [-dx, dx].flatMap((x) => [-dy, dy].map((y) => cellOf(box.x + x, box.y + y)));
    for (const cell of new Set(corners)) grid.set(cell, [...(grid.get(cell) ?? []), box]);
  }
  return grid;
}

/** Count the points along an arc that other nodes would hide. */
function hidden(from, to, bend, grid) {
  const control = controlPoint(from, to, bend);
  const samples = Math.min(Math.ceil(Math.hypot(to.x - from.x, to.y - from.y) / SAMPLE_GAP), MOST_SAMPLES);
  let hits = 0;
  for (let sample = 1; sample < samples; sample++) {
    const [t, u] = [sample / samples, 1 - sample / samples];
    const x = u * u * from.x + 2 * u * t * control.x + t * t * to.x;
    const y = u * u * from.y + 2 * u * t * control.y + t * t * to.y;
    for (const box of grid.get(cellOf(x, y)) ?? []) {
      const inside =
        Math.abs(x - box.x) < box.width / 2 + CLEARANCE && Math.abs(y - box.y) < box.height / 2 + CLEARANCE;
      if (inside && box !== from && box !== to) hits++;
    }
  }
  return hits;
}
