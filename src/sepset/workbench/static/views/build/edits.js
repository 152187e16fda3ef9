// The edits that several parts of the view make, and keeping hold of a node while its name changes.
import { freeSpot, reveal } from "../../canvas/camera.js";
import { commit } from "../../core/api.js";
import { select, store } from "../../core/store.js";
import { renameEntries } from "./entries.js";

const successors = new Map();

/** Keep a renamed node selected, also on undo. Return the function that stops doing so. */
export function followRenames() {
  let before = store.get();
  return store.subscribe((now) => {
    const { doc, selection } = before;
    before = now;
    const [old, nodes] = [doc?.model, now.doc?.model.nodes];
    if (!nodes || now.doc.id !== doc?.id || old.nodes === nodes || old.nodes.length !== nodes.length) return;
    const changed = old.nodes.flatMap(({ name }, place) =>
      name === nodes[place].name ? [] : [[name, nodes[place].name]],
    );
    if (changed.length !== 1) return;
    const [[from, to]] = changed;
    successors.set(from, to);
    renameEntries(from, to);
    if (selection.nodes.includes(from)) select({ nodes: selection.nodes.map((name) => (name === from ? to : name)) });
  });
}

const lastName = (name, { model }) => (model.byName.has(name) ? name : (successors.get(name) ?? name));

/** Edit a node, whatever it is called by the time that the edits before this one have been made. */
export const editNode = (action, name, args = {}) =>
  commit((doc) => [`build.${action}`, { ...args, name: lastName(name, doc) }], {}, { quiet: true });

export async function addNode(kind, spot = freeSpot(), timing = "repeating") {
  const { ok, result } = await commit("build.add_node", { kind, x: spot.x, y: spot.y, timing });
  if (!ok) return;
  select({ nodes: [result] });
  focusName(() => reveal(result));
}

/** Put the cursor in the selected node's name, once that has been drawn. */
export function focusName(then) {
  setTimeout(() => {
    const box = document.querySelector(".build-name");
    box?.focus();
    box?.select();
    then?.();
  });
}

export const focusCanvas = () => document.querySelector(".build-main .surface")?.focus({ preventScroll: true });

/** Add, remove or reverse an arc. A refusal is shown at that arc. */
export async function editArc(action, { from, to, lag = 0 }) {
  const request = (doc) => [`build.${action}`, { parent: lastName(from, doc), child: lastName(to, doc), lag }];
  const { ok, error } = await commit(request, {}, { quiet: true });
  if (ok || error.kind === "Offline") return ok;
  const arc = action === "reverse_arc" ? { from: to, to: from } : { from, to };
  const opening = action === "add_arc" ? "This arc was not added. " : "";
  const message = opening + error.message.replaceAll("' -> '", "' → '");
  const { byName } = store.get().doc.model;
  const at = byName.get(from)?.y > byName.get(to)?.y ? from : to; // Under the lower end, it leaves the arc in view.
  store.set({ problem: { message, at, variables: [from, to], arc: from === to ? null : arc } });
  return false;
}

export async function connect(from, to) {
  const isDynamic = store.get().doc.model.kind.startsWith("dynamic");
  if (from === to && !isDynamic) return;
  if (await editArc("add_arc", { from, to, lag: from === to ? 1 : 0 })) select({ nodes: [to] });
}

export async function deleteSelection({ nodes, arc }) {
  const request = (doc) => ["build.delete_nodes", { names: nodes.map((name) => lastName(name, doc)) }];
  if (arc ? await editArc("remove_arc", arc) : (await commit(request)).ok) focusCanvas();
}
