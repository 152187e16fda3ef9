// The findings that all views share, and entering them by a click on the canvas.
import { html } from "../../core/preact.js";
import { useStore } from "../../core/store.js";
import { clearFinding, findingText, setFinding, titleOf, toggleState } from "../../core/findings.js";
import { Button } from "../../parts/index.js";

export const enterState = (variable, state) => setFinding(variable, { kind: "state", value: state });

export const onState = (node, state) => toggleState(node.name, state);

export function Findings({ hint }) {
  const { findings, plain } = useStore((state) => state.doc);
  if (!findings.length) return html`<p class="muted analysis-note">${hint}</p>`;
  return html`<ul class="analysis-chips" aria-label="Findings">
    ${findings.map((finding) => {
      const node = plain.byName.get(finding.variable);
      return html`<${Chip} key=${node.name} remove=${`Clear ${node.name}`} onRemove=${() => clearFinding(node.name)}>
        ${titleOf(node)}: <b>${findingText(node, finding)}</b>
      <//>`;
    })}
  </ul>`;
}

export function Chip({ remove, onRemove, children }) {
  return html`<li class="analysis-chip">
    <span class="clip">${children}</span>
    <${Button} kind="quiet" small icon="close" label=${remove} onClick=${onRemove} />
  </li>`;
}
