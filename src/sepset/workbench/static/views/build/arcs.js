// A node's parents, and the selected arc.
import { titleOf } from "../../core/findings.js";
import { html, useState } from "../../core/preact.js";
import { select } from "../../core/store.js";
import { Button, Section } from "../../parts/index.js";
import { deleteSelection, editArc } from "./edits.js";

const LAGS = [0, 1, 2, 3, 4, 5, 6, 7, 12, 24];
const when = (lag) => (lag === 0 ? "same step" : lag === 1 ? "step before" : `${lag} steps before`);

export function Parents({ model, node }) {
  const [lag, setLag] = useState(0);
  const [parent, setParent] = useState("");
  const arcs = model.arcs.filter((arc) => arc.to === node.name);
  const taken = new Set(arcs.filter((arc) => arc.lag === lag).map((arc) => arc.from));
  const free = model.nodes.filter((other) => !taken.has(other.name) && (lag > 0 || other !== node));
  const chosen = free.find((other) => `:${other.name}` === parent);
  const add = async (event) => {
    event.preventDefault();
    if (chosen && (await editArc("add_arc", { from: chosen.name, to: node.name, lag }))) setParent("");
  };
  return html`<${Section} title=${node.role === "decision" ? "Known when deciding" : "Depends on"}>
    ${arcs.length > 0 &&
    html`<ul class="build-list">
      ${arcs.map((arc) => html`<${Parent} key="${arc.lag} ${arc.from}" arc=${arc} title=${titleOf(model.byName.get(arc.from))} />`)}
    </ul>`}
    <form class="row build-new-arc" onSubmit=${add}>
      <select class="grow" aria-label="New parent" value=${chosen ? parent : ""} onChange=${({ target }) => setParent(target.value)}>
        <option value="">${free.length ? "Choose a node…" : "No other node yet"}</option>
        ${free.map((other) => html`<option key=${other.name} value=":${other.name}">${titleOf(other)}</option>`)}
      </select>
      ${model.kind.startsWith("dynamic") &&
      html`<select aria-label="Step of the new parent" value=${lag} onChange=${({ target }) => setLag(Number(target.value))}>
        ${LAGS.map((each) => html`<option value=${each}>${when(each)}</option>`)}
      </select>`}
      <${Button} type="submit" disabled=${!chosen}>Add arc<//>
    </form>
  <//>`;
}

const Parent = ({ arc, title }) =>
  html`<li>
    <button type="button" class="build-link clip grow" title="Go to ${title}" onClick=${() => select({ nodes: [arc.from] })}>${title}</button>
    ${arc.lag > 0
      ? html`<span class="tag">${when(arc.lag)}</span>`
      : html`<${Button} kind="quiet" small aria-label="Reverse arc from ${title}" onClick=${() => editArc("reverse_arc", arc)}>Reverse<//>`}
    <${Button} kind="quiet" small icon="close" label="Delete arc from ${title}" onClick=${() => editArc("remove_arc", arc)} />
  </li>`;

export function ArcPanel({ model, arc }) {
  const [from, to] = [arc.from, arc.to].map((name) => titleOf(model.byName.get(name)));
  const reverse = async () => (await editArc("reverse_arc", arc)) && select({ arc: { from: arc.to, to: arc.from, lag: 0 } });
  return html`<${Section} title="Arc">
    <p><strong>${from}</strong>${arc.lag > 0 && ` (${when(arc.lag)})`} → <strong>${to}</strong></p>
    <div class="row">
      ${!arc.lag && html`<${Button} onClick=${reverse}>Reverse arc<//>`}
      <${Button} kind="danger" icon="trash" onClick=${() => deleteSelection({ arc })}>Delete arc<//>
    </div>
    ${!arc.lag && html`<p class="field-hint">Reversing works out new tables by Bayes’ rule, so no answer changes. Each end gains the other’s parents.</p>`}
    <p class="field-hint">Deleting averages the numbers of ${to} over ${from}.</p>
  <//>`;
}
