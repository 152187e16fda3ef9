// The tests, best first, each with its answers one click away.
import { html } from "../../core/preact.js";
import { figure, percent } from "../../core/numbers.js";
import { useAnswering } from "../analysis/findings.js";
import { Note, Span, useMore } from "../analysis/lists.js";
import { fixed, nameText, stateText } from "../analysis/wording.js";
import { diagnosisText } from "./diagnoses.js";

const SHOWN = 5;

export function NextTests({ graph, ranking }) {
  const [shown, more] = useMore(ranking.tests, SHOWN);
  const [list, answer] = useAnswering(ranking);
  if (!shown.length) return html`<${Note}>No test is left. “Choose…” above adds more.<//>`;
  const most = Math.max(...ranking.tests.map((test) => test.bits));
  const costly = ranking.tests.some((test) => test.cost > 0);
  return html`<${Note}>
      ${most > 0
        ? `Ranked by how much of the ${fixed(ranking.entropy, 2)} bits of doubt each is expected to remove` +
          `${costly ? ", for its cost" : ""}. Click a result to enter it.`
        : "None of the remaining tests would change the diagnosis."}
    <//>
    <ol class="diagnose-tests" aria-label="Tests" ref=${list}>
      ${shown.map((test, place) => html`<li key=${test.variable} class=${!place && most > 0 ? "best" : ""}
        data-bits=${test.bits}>
        <div class="diagnose-test">
          <b title=${graph.byName.get(test.variable)?.description}>${nameText(graph, test.variable)}</b>
          <${Span} to=${test.bits} high=${most} strong=${!place} />
          <span class="number">${fixed(test.bits, 3)} bits</span>
        </div>
        ${costly && html`<span class="muted">${test.cost ? `Costs ${figure(test.cost)}` : "Free"}</span>`}
        <div class="diagnose-outcomes" role="group" aria-label=${`Result of ${test.variable}`}>
          ${test.outcomes.map(({ state, probability, leading }) => html`<button type="button" class="diagnose-outcome"
            title=${`Chance of this result: ${percent(probability)}. ` +
              `It would put ${diagnosisText(graph, leading)} at ${percent(leading.probability)}.`}
            onClick=${answer(test.variable, state)}>
            <span class="clip">${stateText(graph, test.variable, state)}</span> <span class="muted number">
              ${percent(probability)}</span>
          </button>`)}
        </div>
      </li>`)}
    </ol>
    ${more
      ? html`<div>${more}</div>`
      : ranking.testCount > shown.length &&
        html`<${Note}>${ranking.testCount - shown.length} more tell less. Enter those on the canvas.<//>`}`;
}
