// Decide: what each option is worth, the best policies, and what it would be worth to know more.
import { html, useMemo, useState } from "../../core/preact.js";
import { useStore } from "../../core/store.js";
import { useAnswer } from "../../core/api.js";
import { figure } from "../../core/numbers.js";
import { Canvas } from "../../canvas/canvas.js";
import { Busy, Section, Side } from "../../parts/index.js";
import { Elsewhere } from "../analysis/elsewhere.js";
import { Check } from "../analysis/fields.js";
import { Findings, onState } from "../analysis/findings.js";
import { Answer, Note } from "../analysis/lists.js";
import { nameText } from "../analysis/wording.js";
import { MethodInUse, NoAnswer } from "../explore/methods.js";
import { Steps } from "../time/steps.js";
import { Information } from "./information.js";
import { NextDecision } from "./options.js";
import { Policy } from "./policies.js";

export default function View() {
  const doc = useStore((state) => state.doc);
  if (doc.plain.kind === "diagram") return html`<${Advice} key=${doc.id} doc=${doc} />`;
  const views = [["build", "Add them in Build"], ...(doc.model.nodes.length ? [["diagnose", "Go to Diagnose"]] : [])];
  return html`<${Elsewhere} title="This model has no decisions" views=${views}
    example=${["oil_wildcatter", "Oil wildcatter"]}>
    To weigh options, a model needs a decision node, for what you can do, and a utility node, for what each outcome is
    worth.
  <//>`;
}

function Advice({ doc }) {
  const [everySituation, setEverySituation] = useState(false);
  const { result, error, busy } = useAnswer("decide.solve", { every_situation: everySituation });
  const beliefs = useStore((state) => state.beliefs);
  const next = result?.next?.decision;
  const marks = useMemo(() => new Map(next ? [[next, { text: "decide next", tone: "accent" }]] : []), [next]);
  const graph = doc.plain;
  return html`<${Canvas} graph=${graph} marks=${marks} onState=${onState} />
    <${Side} label="Decide">
      <${Section} title="Expected utility" actions=${doc.model.kind === "dynamic-diagram" && html`<${Steps} />`}>
        <${NoAnswer} doc=${doc} error=${error} />
        ${doc.method && html`<${MethodInUse} method=${doc.method} beliefs=${beliefs} />`}
        ${!result && !error && html`<${Busy} label="Solving" />`}
        ${result && html`<${Answer} busy=${busy}><${Worth} graph=${graph} solution=${result} /><//>`}
        <${Findings} hint="Nothing is decided or seen yet. Take an option below, or click a state on the canvas." />
      <//>
      ${
        result &&
        html`<${Answer} busy=${busy}>
          <${Section} title=${result.next ? `Next: ${nameText(graph, next)}` : "Next"}>
            ${
              result.next
                ? html`<${NextDecision} graph=${graph}
              next=${result.next} />`
                : html`<${Note}>Every decision is made.<//>`
            }
          <//>
          ${
            result.next &&
            html`<${Section} title="Best policy">
              ${result.policies.map((policy) => html`<${Policy}
                key=${policy.decision} graph=${graph} policy=${policy}
              />`)}
              ${
                result.policies.length > 1 &&
                html`<${Check} label="Also cover going against this advice" checked=${everySituation}
                onChange=${setEverySituation} />`
              }
            <//>
            <${Information} graph=${graph} decisions=${result.policies.map((policy) => policy.decision)} />`
          }
        <//>`
      }
    <//>`;
}

function Worth({ graph, solution: { expectedUtility, parts } }) {
  return html`<p class="analysis-headline">
      <output aria-label="Expected utility" data-value=${expectedUtility}>${figure(expectedUtility)}</output>
      <span class="muted">if you act best from here on, counting what is already spent</span>
    </p>
    ${
      parts.length > 1 &&
      html`<p class="decide-parts muted">
        ${parts.map(([name, mean]) => html`<span>
          ${nameText(graph, name)} <b class="number">${figure(mean)}</b>
        </span>`)}
      </p>`
    }`;
}
