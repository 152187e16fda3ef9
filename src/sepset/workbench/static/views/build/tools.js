// The buttons that add nodes, and what an empty model says.
import { html } from "../../core/preact.js";
import { Button, Empty } from "../../parts/index.js";
import { addNode } from "./edits.js";

const KINDS = [
  ["table", "Chance", "Something uncertain with a few states, such as a disease or a test result"],
  ["gaussian", "Quantity", "A measured number, such as a temperature"],
  ["decision", "Decision", "A choice to be made, such as a treatment"],
  ["utility", "Utility", "How good an outcome is, such as a cost"],
];

export const Tools = () =>
  html`<div class="floating build-tools" role="group" aria-label="Add a node">
    ${KINDS.map(
      ([kind, text, hint]) =>
        html`<${Button}
          kind="quiet" icon="plus" aria-label="Add ${text.toLowerCase()} node" title=${hint}
          onClick=${() => addNode(kind)}
        >
          ${text}
        <//>`,
    )}
  </div>`;

export const Welcome = () =>
  html`<${Empty} title="An empty model">
    <div class="stack build-welcome">
      <p>A node is something that can be one way or another, such as a disease, a symptom or a test result.</p>
      <${Button} kind="primary" icon="plus" onClick=${() => addNode("table")}>Add the first node<//>
    </div>
  <//>`;
