// Undo and redo.
import { commit } from "../core/api.js";
import { html } from "../core/preact.js";
import { store, useStore } from "../core/store.js";
import { Button } from "../parts/index.js";

/** Take a step, "undo" or "redo", if there is one by the time that the changes under way are made. */
const travel = (way) => commit((doc) => [doc[way] ? `documents.${way}` : "documents.state", {}]);

/** Say whether a key belongs to a box in which text is being typed. */
export const isTyping = ({ target }) =>
  Boolean(target.closest?.("textarea, select, input:not([type=checkbox], [type=radio], [type=range], [type=file])"));

/** Handle the keys that the page and the notebook widget share. */
export function onSharedKey(event, root) {
  if (event.defaultPrevented || isTyping(event) || event.target.closest?.("dialog") || !store.get().doc) return;
  const [key, command] = [event.key.toLowerCase(), (event.ctrlKey || event.metaKey) && !event.altKey];
  if (command && key === "z") travel(event.shiftKey ? "redo" : "undo");
  else if (command && key === "y") travel("redo");
  else if (key === "/" && !command) root.querySelector(".search input")?.focus();
  else return;
  event.preventDefault();
}

export function History() {
  const undo = useStore((state) => state.doc?.undo);
  const redo = useStore((state) => state.doc?.redo);
  return html`
    <${Button}
      kind="quiet" icon="undo" label="Undo" title=${undo ? `Undo: ${undo}` : "Undo"} disabled=${!undo}
      onClick=${() => travel("undo")}
    />
    <${Button}
      kind="quiet" icon="redo" label="Redo" title=${redo ? `Redo: ${redo}` : "Redo"} disabled=${!redo}
      onClick=${() => travel("redo")}
    />
  `;
}
