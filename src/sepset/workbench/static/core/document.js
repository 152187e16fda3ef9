// Taking the server's account of a document into the store.
import { NOTHING_SELECTED, store } from "./store.js";

/** Give a model's outline its index by name. */
export const indexed = (graph) => ({ ...graph, byName: new Map(graph.nodes.map((node) => [node.name, node])) });

export const sameArc = (one, other) =>
  Boolean(one && other) && one.from === other.from && one.to === other.to && (one.lag ?? 0) === (other.lag ?? 0);

/**
 * Show `sent`, unless a later revision is shown already. The server leaves out a drawing that has not changed
 * since `asked`, the document from which the request was made.
 */
export function acceptDocument(sent, asked) {
  const { doc, selection } = store.get();
  const same = doc?.id === sent.id;
  if (same && doc.revision >= sent.revision) return;
  const model = sent.model ? indexed(sent.model) : asked.model;
  const plain = !sent.model ? asked.plain : sent.plain ? indexed(sent.plain) : model;
  const next = { ...sent, model, plain };
  if (same) store.set({ doc: next, problem: null, selection: surviving(selection, next) });
  else store.set({ doc: next, problem: null, selection: NOTHING_SELECTED, beliefs: null });
}

/** Show beliefs only if they belong to the revision that is shown. */
export function acceptBeliefs({ nodes = [], ...rest }, id, revision) {
  const { doc } = store.get();
  if (doc?.id === id && doc.revision === revision)
    store.set({ beliefs: { ...rest, revision, byName: new Map(nodes) } });
}

function surviving(selection, { model, plain }) {
  const nodes = selection.nodes.filter((name) => model.byName.has(name) || plain.byName.has(name));
  const arc = selection.arc && model.arcs.some((each) => sameArc(each, selection.arc)) ? selection.arc : null;
  return nodes.length === selection.nodes.length && arc === selection.arc ? selection : { nodes, arc };
}
