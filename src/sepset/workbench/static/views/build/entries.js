// Rows that have been typed or pasted and are not in the model yet. They outlast a change of node and a reload.
import { useLayoutEffect, useState } from "../../core/preact.js";
import { store } from "../../core/store.js";

const STORAGE = "sepset unfinished rows";

/**
 * Each is {doc, name, version, layout, rows}. `rows` maps a row to {cells, fault, held, refused, done}: `cells` maps a
 * column to what was entered, a `held` row waits for the faults of a paste to be mended, `refused` says when it was
 * turned down, and `done` is the revision that took it.
 */
let sheets = restored();
let changes = 0;
const listeners = new Set();

const isWaiting = (entry) => entry.fault || entry.held;

function restored() {
  const saved = JSON.parse(sessionStorage.getItem(STORAGE) ?? "[]");
  const entry = ([row, { cells, ...rest }]) => [row, { ...rest, cells: new Map(cells) }];
  return saved.map((sheet) => ({ ...sheet, rows: new Map(sheet.rows.map(entry)) }));
}

/** Draw and store the entries, after a change to them. */
export function entriesChanged() {
  changes++;
  for (const listener of listeners) listener(changes);
  const plain = (rows) =>
    [...rows]
      .filter(([, entry]) => isWaiting(entry))
      .map(([row, entry]) => [row, { ...entry, cells: [...entry.cells] }]);
  const saved = sheets.map((sheet) => ({ ...sheet, rows: plain(sheet.rows) })).filter((sheet) => sheet.rows.length);
  try {
    sessionStorage.setItem(STORAGE, JSON.stringify(saved));
  } catch {
    sessionStorage.removeItem(STORAGE); // Too much to store; it is still on the clipboard or in its spreadsheet.
  }
}

export function useEntriesVersion() {
  const [, redraw] = useState(0);
  useLayoutEffect(() => {
    listeners.add(redraw);
    return () => listeners.delete(redraw);
  }, []);
  return changes;
}

const ofThisModel = () => sheets.filter((sheet) => sheet.doc === store.get().doc?.id);

export const unfinishedNodes = () =>
  ofThisModel()
    .filter((sheet) => [...sheet.rows.values()].some(isWaiting))
    .map((sheet) => sheet.name);

export function renameEntries(from, to) {
  for (const sheet of ofThisModel()) if (sheet.name === from) sheet.name = to;
  entriesChanged();
}

/** Return the entries of a node's sheet, and the unfinished ones made when its rows or columns meant something else. */
export function entriesOf({ name, version, sheet }) {
  const layout = [sheet.columns, sheet.headings, ...sheet.axes];
  const own = ofThisModel().filter((each) => each.name === name && each.version === version);
  let current = own.find((each) => sameLayout(each.layout, layout));
  if (!current) sheets.push((current = { doc: store.get().doc?.id, name, version, layout, rows: new Map() }));
  current.layout = layout;
  const outdated = own.filter((each) => each !== current && [...each.rows.values()].some(isWaiting));
  return { rows: current.rows, outdated };
}

export function forget(outdated) {
  sheets = sheets.filter((sheet) => !outdated.includes(sheet));
  entriesChanged();
}

/** A renamed label keeps its numbers; one that has moved does not. */
const sameLayout = (one, other) =>
  one.length === other.length &&
  one.every(
    (labels, axis) =>
      labels.length === other[axis].length &&
      labels.every((label, at) => label === other[axis][at] || !other[axis].includes(label)),
  );
