// The ranked diagnoses. Choosing one makes it the subject of Why and Sensitivity.
import { html } from "../../core/preact.js";
import { percent } from "../../core/numbers.js";
import { reveal } from "../../canvas/camera.js";
import { Span, useMore } from "../analysis/lists.js";
import { nameText, stateText } from "../analysis/wording.js";

const SHOWN = 6;
const NOTICEABLE = 0.0005;

const hasOneTarget = (diagnoses) => diagnoses.every((one) => one.variable === diagnoses[0].variable);

/** With several targets, "no tuberculosis" would head the list, so only the faults are ranked. */
export const listed = (diagnoses) => (hasOneTarget(diagnoses) ? diagnoses : diagnoses.filter((one) => one.fault));

export const diagnosisText = (graph, { variable, state }) =>
  `${nameText(graph, variable)}: ${stateText(graph, variable, state)}`;

export function Diagnoses({ graph, diagnoses, subject, onPick }) {
  const [shown, more] = useMore(listed(diagnoses), SHOWN);
  const alone = hasOneTarget(diagnoses);
  return html`${alone && html`<b class="clip">${nameText(graph, diagnoses[0].variable)}</b>`}
    <ol class="analysis-ranking" aria-label="Diagnoses">
      ${shown.map((one) => {
        const change = one.probability - one.prior;
        const text = alone ? stateText(graph, one.variable, one.state) : diagnosisText(graph, one);
        return html`<li key=${JSON.stringify([one.variable, one.state])}>
          <button type="button" class="analysis-rank" aria-pressed=${one === subject}
            data-probability=${one.probability}
            title=${`${text}. Before any finding: ${percent(one.prior)}`}
              onClick=${() => (onPick(one), reveal(one.variable))}>
            <span class="clip">${text}</span>
            <${Span} to=${one.probability} mark=${Math.abs(change) > NOTICEABLE ? one.prior : null}
              strong=${one === subject} />
            <span class="number">${percent(one.probability)}</span>
            <span class="diagnose-change muted" role="img" aria-label=${`was ${percent(one.prior)}`}>
              ${Math.abs(change) > NOTICEABLE && (change > 0 ? "▲" : "▼")}
            </span>
          </button>
        </li>`;
      })}
    </ol>
    ${more && html`<div>${more}</div>`}`;
}
