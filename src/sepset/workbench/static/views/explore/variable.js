// The selected variable: its whole posterior, and every way to say something about it.
import { Curve, fitting, StateRow } from "../../canvas/states.js";
import { clearFinding, findingOn, setFinding, titleOf, toggleState } from "../../core/findings.js";
import { beside, figure } from "../../core/numbers.js";
import { classes, html, useLayoutEffect, useState } from "../../core/preact.js";
import { select, useStore } from "../../core/store.js";
import { Button, Problem, Section, Segmented } from "../../parts/index.js";
import { NumberForm, WeightsForm } from "./forms.js";

const WAYS = {
  seen: ["Observe", "Click the state that was seen."],
  not: ["Rule out", "Click each state that is known not to hold."],
  unsure: ["Unsure", ""],
  do: ["Intervene", "Force a value, as a treatment would. Its effects change; its causes do not."],
};
const WAY_OF_KIND = { state: "seen", number: "seen", not: "not", likelihood: "unsure", belief: "unsure", do: "do" };

function waysFor(node, kind) {
  if (node.role === "decision") return ["seen", "not"];
  const ways = node.continuous ? ["seen"] : ["seen", "not", "unsure"];
  return kind === "field" ? ways : [...ways, "do"];
}

export function Variable({ node, doc }) {
  const beliefs = useStore((state) => state.beliefs);
  const belief = fitting(node, beliefs?.byName.get(node.name));
  const finding = findingOn(doc, node.name);
  const actions = html`${finding && html`<${Button} kind="quiet" small onClick=${() => clearFinding(node.name)}>
    Clear
  <//>`}
    <${Button} kind="quiet" small icon="close" label="Select nothing" onClick=${() => select({})} />`;
  return html`<${Section} title=${titleOf(node)} actions=${actions}>
    ${node.description && html`<p class="muted explore-description">${node.description}</p>`}
    <div class=${classes("stack", beliefs?.revision !== doc.revision && "stale")}>
      ${
        node.role === "utility"
          ? html`<dl class="explore-totals"><dt>Expected, deciding best</dt><dd>${figure(belief?.utility, 6)}</dd></dl>`
          : html`<${Entry} node=${node} doc=${doc} belief=${belief} finding=${finding} />`
      }
    </div>
  <//>`;
}

function Entry({ node, doc, belief, finding }) {
  const [way, setWay] = useState(WAY_OF_KIND[finding?.kind] ?? "seen");
  const [error, setError] = useState(null);
  useLayoutEffect(() => setError(null), [way, doc.revision]);
  useLayoutEffect(() => void (finding && setWay(WAY_OF_KIND[finding.kind])), [finding?.kind]);
  const show = (outcome) => setError(outcome.error);
  const enter = (entered) => setFinding(node.name, entered, { quiet: true }).then(show);
  const click = (state) => {
    if (way !== "not") return toggleState(node.name, state, way === "do" ? "do" : "state", { quiet: true }).then(show);
    const barred = finding?.kind === "not" ? finding.value : [];
    const value = barred.includes(state) ? barred.filter((other) => other !== state) : [...barred, state];
    return value.length ? enter({ kind: "not", value }) : clearFinding(node.name);
  };
  const ways = waysFor(node, doc.plain.kind).map((each) => [
    each,
    each === "seen" && node.role === "decision" ? "Decide" : WAYS[each][0],
  ]);
  const hint =
    node.role === "decision"
      ? "The bars show how often each option is best. Click one to take it, or to bar it."
      : WAYS[way][1];
  return html`
    <${Segmented} label="Kind of finding" options=${ways} value=${way} onChange=${setWay} />
    ${
      way === "unsure"
        ? html`<${WeightsForm} node=${node} finding=${finding} belief=${belief} onEnter=${enter} />`
        : node.continuous
          ? html`<${Spread} belief=${belief} />`
          : html`<div class=${classes("explore-states enterable", finding && "known")}>
            ${node.states.map(
              (state, index) =>
                html`<${StateRow}
                  node=${node} index=${index} belief=${belief} finding=${finding} onClick=${() => click(state)}
                />`,
            )}
          </div>`
    }
    ${hint && (way === "do" || !node.continuous) && html`<p class="muted explore-note">${hint}</p>`}
    ${
      (node.continuous || node.cuts) && node.role === "chance" && (way === "seen" || way === "do") &&
      html`<${NumberForm}
        finding=${finding} onEnter=${(value) => enter({ kind: way === "do" ? "do" : "number", value })}
      />`
    }
    <${Problem} error=${error} />
  `;
}

const Spread = ({ belief }) =>
  html`<div class="explore-curve"><${Curve} belief=${belief} /></div>
    ${
      belief?.interval &&
      html`<dl class="explore-totals">
        <dt>95% lies between</dt><dd>${belief.interval.map((end) => beside(end, belief.sd)).join(" and ")}</dd>
      </dl>`
    }`;
