// The tests, best first, each with its answers one click away.
import { html } from "../../core/preact.js";
import { figure, percent } from "../../core/numbers.js";
import { useAnswering } from "../analysis/findings.js";
import { Note, Span, useMore } from "../analysis/lists.js";
import { fixed, nameText, signed, stateText } from "../analysis/wording.js";
import { diagnosisText } from "./diagnoses.js";

const SHOWN = 5;

/** What a test gives: its worth after its cost if actions are weighed, and otherwise its information. */
const merit = (test) => test.net ?? test.bits;

/** The name of the test to do next, or null if none would help. */
export const bestTest = ({ tests: [first] }) => (first && merit(first) > 0 ? first.variable : null);

function guidance(ranking) {
  const { advice, entropy, tests } = ranking;
  if (bestTest(ranking) === null) {
    return advice
      ? `No one test is worth ${tests.some((test) => test.value > 0) ? "its cost" : "doing"} now.`
      : "None of the remaining tests would change the diagnosis.";
  }
  const order = advice
    ? "how much better you can expect to act after each, less its cost"
    : `how much of the ${fixed(entropy, 2)} bits of doubt each is expected to remove` +
      (tests.some((test) => test.cost > 0) ? ", for its cost" : "");
  return `Ranked by ${order}. Click a result to enter it.`;
}

export function NextTests({ graph, ranking }) {
  const [shown, more] = useMore(ranking.tests, SHOWN);
  const [list, answer] = useAnswering(ranking);
  if (!shown.length) return html`<${Note}>No test is left. “Choose…” above adds more.<//>`;
  const [best, most] = [bestTest(ranking), Math.max(0, ...ranking.tests.map(merit))];
  const costly = ranking.tests.some((test) => test.cost > 0);
  return html`<${Note}>${guidance(ranking)}<//>
    <ol class="diagnose-tests" aria-label="Tests" ref=${list}>
      ${shown.map(
        (test) => html`<li key=${test.variable} class=${test.variable === best ? "best" : ""}
        data-bits=${test.bits} data-net=${test.net}>
        <div class="diagnose-test">
          <b title=${graph.byName.get(test.variable)?.description}>${nameText(graph, test.variable)}</b>
          <${Span} to=${merit(test)} high=${most} strong=${test.variable === best} />
          <span class="number">${ranking.advice ? signed(test.net) : `${fixed(test.bits, 3)} bits`}</span>
        </div>
        ${
          costly &&
          html`<span class="muted">
          ${ranking.advice && `Worth ${figure(test.value)} · `}
          ${test.cost ? `Costs ${figure(test.cost)}` : "Free"}</span>`
        }
        <div class="diagnose-outcomes" role="group" aria-label=${`Result of ${test.variable}`}>
          ${test.outcomes.map(
            ({ state, probability, leading, action }) => html`<button type="button" class="diagnose-outcome"
            title=${
              `Chance of this result: ${percent(probability)}. ` +
              `It would put ${diagnosisText(graph, leading)} at ${percent(leading.probability)}.`
            }
            onClick=${answer(test.variable, state)}>
            <span class="clip">${stateText(graph, test.variable, state)}</span> <span class="muted number">
              ${percent(probability)}</span>
            ${action !== null && html`<span class="clip muted">→ ${action}</span>`}
          </button>`,
          )}
        </div>
      </li>`,
      )}
    </ol>
    ${
      more
        ? html`<div>${more}</div>`
        : ranking.testCount > shown.length &&
          html`<${Note}>${ranking.testCount - shown.length} more tell less. Enter those on the canvas.<//>`
    }`;
}
