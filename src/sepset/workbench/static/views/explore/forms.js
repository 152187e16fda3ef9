// Findings that are typed: a number, or a weight for each state.
import { stateTitle } from "../../core/findings.js";
import { percent, typedNumber } from "../../core/numbers.js";
import { html, useLayoutEffect, useState } from "../../core/preact.js";
import { Button, Field, Problem } from "../../parts/index.js";

const notNumber = (text) => `“${text}” is not a plain number. Write it like 1250 or 37.5.`;

export function NumberForm({ finding, onEnter }) {
  const entered = typeof finding?.value === "number" ? String(finding.value) : "";
  const [text, setText] = useState(entered);
  const [error, setError] = useState(null);
  useLayoutEffect(() => setText(entered), [entered]);
  const submit = (event) => {
    event.preventDefault();
    const number = typedNumber(text);
    setError(number === null ? notNumber(text) : null);
    if (number !== null) onEnter(number);
  };
  return html`<form class="stack" onSubmit=${submit}>
    <div class="row">
      <input
        class="grow" inputmode="decimal" aria-label="Number" placeholder="A number" aria-invalid=${Boolean(error)}
        value=${text} onInput=${({ target }) => setText(target.value)}
      />
      <${Button} kind="primary" type="submit" disabled=${!text.trim()}>Enter<//>
    </div>
    <${Problem} error=${error} />
  </form>`;
}

const MEANINGS = {
  likelihood: [
    "How well a sign fits each state",
    "A likelihood: only the ratios matter. 4 and 1 mean that what you saw is four times as likely in the first state.",
  ],
  belief: [
    "How sure I am of each state",
    "A belief, in percent: the bars will show exactly this, whatever else is known.",
  ],
};

export function WeightsForm({ node, finding, belief, onEnter }) {
  const [kind, setKind] = useState(finding?.kind === "belief" ? "belief" : "likelihood");
  const [texts, setTexts] = useState([]);
  const [problem, setProblem] = useState(null);
  const scale = kind === "belief" ? 100 : 1;
  const entered = finding?.kind === kind ? finding.value : null;
  useLayoutEffect(() => {
    const numbers = new Map(entered);
    const blank = kind === "belief" ? "" : "1";
    setTexts(
      node.states.map((state) =>
        numbers.has(state) ? String(Number((scale * numbers.get(state)).toPrecision(12))) : blank,
      ),
    );
    setProblem(null);
  }, [kind, JSON.stringify(entered)]);
  const submit = (event) => {
    event.preventDefault();
    const numbers = texts.map((text) =>
      kind === "belief" ? typedNumber(text.replace(/%\s*$/, "").trim() || "0") : typedNumber(text),
    );
    const fault = faultIn(numbers, texts, kind);
    setProblem(fault);
    if (!fault) onEnter({ kind, value: node.states.map((state, index) => [state, numbers[index] / scale]) });
  };
  return html`<form class="stack" onSubmit=${submit}>
    <${Field} label="The numbers say" hint=${MEANINGS[kind][1]}>
      <select value=${kind} onChange=${({ target }) => setKind(target.value)}>
        ${Object.entries(MEANINGS).map(([value, [text]]) => html`<option value=${value}>${text}</option>`)}
      </select>
    <//>
    <div class="explore-weights">
      ${node.states.map(
        (state, index) => html`<label class="row">
          <span class="clip grow">${stateTitle(node, state)}</span>
          <span class="number muted">${belief && `now ${percent(belief.p[index])}`}</span>
          <input
            inputmode="decimal" aria-label=${stateTitle(node, state)} aria-invalid=${problem?.row === index}
            placeholder=${kind === "belief" ? "%" : ""}
            value=${texts[index] ?? ""} onInput=${({ target }) => setTexts(texts.with(index, target.value))}
          />
        </label>`,
      )}
    </div>
    <${Problem} error=${problem} />
    <${Button} kind="primary" type="submit">Enter<//>
  </form>`;
}

function faultIn(numbers, texts, kind) {
  const row = numbers.findIndex((number) => number === null || number < 0);
  if (row >= 0) return { row, message: numbers[row] === null ? notNumber(texts[row]) : "No number may be below 0." };
  const total = numbers.reduce((sum, number) => sum + number, 0);
  if (kind === "belief" && Math.abs(total - 100) > 1e-6)
    return { message: `These add up to ${Number(total.toPrecision(9))}%, not 100%.` };
  return total > 0 ? null : { message: "At least one number must be above 0." };
}
