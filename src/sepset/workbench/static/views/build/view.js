// Build: the network, the selected node's numbers under it, and what else defines the selection beside it.
import { Canvas } from "../../canvas/canvas.js";
import { useAnswer } from "../../core/api.js";
import { html, useLayoutEffect, useMemo, useState } from "../../core/preact.js";
import { select, useStore } from "../../core/store.js";
import { Side } from "../../parts/index.js";
import { ArcPanel } from "./arcs.js";
import { AboutBars } from "./bars.js";
import { Dock } from "./dock.js";
import { addNode, connect, deleteSelection, focusName, followRenames } from "./edits.js";
import { unfinishedNodes, useEntriesVersion } from "./entries.js";
import { GroupPanel, ModelPanel } from "./model-panel.js";
import { NodePanel } from "./node-panel.js";
import { Tools, Welcome } from "./tools.js";
import { WINDOW } from "./viewport.js";

const UNFINISHED = { text: "unfinished row", tone: "warn" };

export default function View() {
  const model = useStore((state) => state.doc.model);
  const selection = useStore((state) => state.selection);
  const entriesVersion = useEntriesVersion();
  useLayoutEffect(followRenames, []);
  const nodes = selection.nodes.map((name) => model.byName.get(name)).filter(Boolean);
  const node = nodes.length === 1 ? nodes[0] : null;
  const place = node && model.nodes.indexOf(node); // Unlike its name, this survives a renaming, and so does the focus.
  const editable = model.kind !== "field";
  const subject = useSubject(editable ? node : null, place);
  const marks = useMemo(() => new Map(unfinishedNodes().map((name) => [name, UNFINISHED])), [entriesVersion, model]);
  const open = ({ name }) => {
    select({ nodes: [name] });
    focusName();
  };
  const editing = editable
    ? { onAdd: (spot) => addNode("table", spot), onConnect: connect, onDelete: deleteSelection }
    : {};
  return html`<div class="build-main" onKeyDown=${onKey}>
      <${Canvas}
        ...${editing} onOpen=${open} marks=${marks} tools=${editable && html`<${Tools} />`}
        empty=${html`<${Welcome} />`}
      />
      ${editable && model.nodes.length > 0 && html`<${Dock} place=${place} node=${node} ...${subject} />`}
    </div>
    <${Side} label="Build">
      ${
        node
          ? html`<${NodePanel} key=${place} model=${model} node=${node} facts=${subject.facts} />`
          : selection.arc
            ? html`<${ArcPanel} model=${model} arc=${selection.arc} />`
            : nodes.length
              ? html`<${GroupPanel} nodes=${nodes} editable=${editable} />`
              : html`<${ModelPanel} model=${model} />`
      }
      ${model.nodes.length > 0 && html`<${AboutBars} model=${model} />`}
    <//>`;
}

/** On the network, T goes to the selected node's numbers, and so does a paste. */
function onKey(event) {
  const [key, command] = [event.key.toLowerCase(), event.ctrlKey || event.metaKey];
  if (key !== (command ? "v" : "t") || event.altKey || !event.target.closest(".surface")) return;
  if (!command) event.preventDefault();
  const controls = command ? ".build-box" : ".build-box, textarea, select, [type=checkbox]";
  event.currentTarget.querySelector(`.build-dock :is(${controls})`)?.focus();
}

/** Keep what the server says of the selected node, for one step and one window of its rows. */
function useSubject(node, place) {
  const [chosen, choose] = useState({});
  const { step = null, first = 0 } = chosen.place === place ? chosen : {};
  const { result, error } = useAnswer("build.node", node && { name: node.name, step, first, count: WINDOW });
  return {
    facts: node && result?.place === place ? result : null,
    error,
    onStep: (next) => choose({ place, step: next }),
    onWindow: (next) => next !== first && choose({ place, step, first: next }),
  };
}
