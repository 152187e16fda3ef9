// One decision's policy, as a table of rules.
import { html } from "../../core/preact.js";
import { Note, useMore } from "../analysis/lists.js";

const SHOWN = 10;

export function Policy({ policy: { decision, parents, rules, more } }) {
  const [shown, button] = useMore(rules, SHOWN);
  if (!parents.length) return html`<p class="decide-plain-policy">${decision}: <b>${rules[0].option}</b></p>`;
  return html`<div class="analysis-scroll">
      <table class="data analysis-table" aria-label=${`Policy for ${decision}`}>
        <thead><tr>${parents.map((parent, place) => html`<th>
          ${place ? "and" : "If"} ${parent} is</th>`)}<th>then ${decision}</th></tr></thead>
        <tbody>
          ${shown.map(({ when, option }) => html`<tr>
            ${when.map((state) => html`<td>${state ?? html`<i class="muted">any</i>`}</td>`)}
            <td><b>${option}</b></td>
          </tr>`)}
        </tbody>
      </table>
    </div>
    ${button ? html`<div>${button}</div>` : more &&
      html`<${Note}>There are more rules. Enter what you know to narrow them.<//>`}`;
}
