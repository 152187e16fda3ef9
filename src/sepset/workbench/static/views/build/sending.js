// Sending typed and pasted cells. The server reads the numbers, and takes all the rows of a request or none.
import { store } from "../../core/store.js";
import { editNode } from "./edits.js";
import { entriesChanged } from "./entries.js";

/** Enter `cells` in a row. With `afresh`, those typed there just before no longer count as typed. */
export function enterCells(facts, rows, row, cells, afresh) {
  rows.set(row, { cells: together(rows.get(row), cells, afresh) });
  return send(facts, rows, [row]);
}

/** Keep cells that are still being typed when the page is left. They may be half a number, so they wait for a word. */
export function holdCells(rows, row, cells, afresh) {
  const fault = { message: "This was being typed when the page was left.", remedies: [], retry: "Enter it" };
  rows.set(row, { cells: together(rows.get(row), cells, afresh), fault });
  entriesChanged();
}

function together(before, cells, afresh) {
  const stillTyped = before && (before.done === undefined || (!afresh && before.done === store.get().doc.revision));
  return new Map([...(stillTyped ? before.cells : []), ...cells]);
}

/** Give up a row that cannot be taken. */
export function discardRow(facts, rows, row) {
  rows.delete(row);
  return send(facts, rows, []);
}

/** Take back what was last typed or pasted, if it has not reached the model. Say whether there was any. */
export function undoUnfinished(rows) {
  const recent = [...rows].filter(([, entry]) => entry.refused?.revision === store.get().doc.revision);
  const last = recent.reduce((latest, [, entry]) => Math.max(latest, entry.refused.time), 0);
  for (const [row, entry] of recent) if (entry.refused.time === last) rows.delete(row);
  entriesChanged();
  return recent.length > 0;
}

const now = () => ({ revision: store.get().doc?.revision, time: Date.now() });

export function discardAll(rows) {
  rows.clear();
  entriesChanged();
}

async function send(facts, rows, typed) {
  const mended = ![...rows.values()].some((entry) => entry.fault);
  const held = mended ? [...rows.keys()].filter((row) => rows.get(row).held) : [];
  const sent = new Map([...typed, ...held].map((row) => [row, rows.get(row)]));
  entriesChanged();
  if (!sent.size) return;
  const request = { rows: [...sent].map(([row, { cells }]) => [row, [...cells]]), step: facts.step };
  const { result, error } = await editNode("enter", facts.name, request);
  const faults = new Map(result?.faults.map((fault) => [fault.row, fault]));
  const refused = now();
  for (const [row, entry] of sent) {
    if (rows.get(row) !== entry) continue; // It has been typed in again since.
    const fault = error ? { message: error.message, remedies: [], retry: "Try again" } : faults.get(row);
    rows.set(row, {
      cells: entry.cells,
      ...(fault ? { fault, refused } : faults.size ? { held: true, refused } : { done: result.revision }),
    });
  }
  entriesChanged();
}

/** Paste at a cell. Return the first row that has a fault, or the error if the text fits nowhere. */
export async function pasteCells(facts, rows, text, { row, column }) {
  const { result, error } = await editNode("paste", facts.name, { text, row, column, step: facts.step });
  if (error) return { error };
  const faults = new Map(result.faults.map((fault) => [fault.row, fault]));
  const refused = now();
  for (const at of result.rows) rows.delete(at);
  for (const [at, cells] of result.held) {
    rows.set(at, { cells: new Map(cells), refused, ...(faults.has(at) ? { fault: faults.get(at) } : { held: true }) });
  }
  await send(facts, rows, []);
  return { faulty: result.faults[0]?.row };
}
