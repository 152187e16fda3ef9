// What it would be worth to know each uncertain variable before a decision.
import { html, useState } from "../../core/preact.js";
import { useAnswer } from "../../core/api.js";
import { counted, figure } from "../../core/numbers.js";
import { Busy, Problem, Section } from "../../parts/index.js";
import { Choice } from "../analysis/fields.js";
import { Answer, Note, Span, useMore } from "../analysis/lists.js";
import { nameText } from "../analysis/wording.js";

const SHOWN = 8;

export function Information({ graph, decisions }) {
  const [picked, setPicked] = useState(null);
  const before = decisions.includes(picked) ? picked : decisions[0];
  const { result, error, busy } = useAnswer("decide.information", { before });
  const [shown, more] = useMore(result?.values ?? [], SHOWN);
  const when =
    decisions.length > 1 &&
    html`<${Choice} aria-label="Known before"
      options=${decisions.map((name) => [name, `before ${nameText(graph, name)}`])} value=${before}
      onChange=${setPicked} />`;
  return html`<${Section} title="Value of information" actions=${when}>
    <${Problem} error=${error} />
    ${!result && !error && html`<${Busy} label="Valuing" />`}
    ${
      result &&
      html`<${Answer} busy=${busy}>
        <ol class="analysis-ranking" aria-label="Value of information">
          ${shown.map(
            ([name, value]) => html`<li class="analysis-rank" key=${name} data-value=${value}>
            <span class="clip">${nameText(graph, name)}</span>
            <${Span} to=${value} high=${shown[0][1]} />
            <span class="number">${figure(value)}</span>
          </li>`,
          )}
        </ol>
        ${more && html`<div>${more}</div>`}
        <${Note}>
          ${
            shown.length
              ? `The most that is worth paying to know each for certain before ${nameText(graph, result.before)}.`
              : `Nothing more can be known before ${nameText(graph, result.before)}.`
          }
          ${result.unvalued > 0 && ` ${counted(result.unvalued, "further variable")} went unvalued.`}
        <//>
      <//>`
    }
  <//>`;
}
