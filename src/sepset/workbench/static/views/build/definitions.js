// Editors for what is not a sheet of numbers: equations, gates and thresholds. A decision has nothing to edit.
import { titleOf } from "../../core/findings.js";
import { html } from "../../core/preact.js";
import { useStore } from "../../core/store.js";
import { Problem } from "../../parts/index.js";
import { editNode } from "./edits.js";
import { TextBox, useRefusal } from "./text-box.js";

const RULES = [
  ["or", "any input is on"],
  ["and", "every input is on"],
  ["xor", "an odd number of inputs are on"],
  ["at-least", "at least this many inputs are on:"],
];

export function EquationEditor({ facts: { name, step, equation } }) {
  const { arcs, byName } = useStore((state) => state.doc.model);
  // Everywhere else a node goes by its label, but an equation uses names.
  const labelled = arcs
    .filter(({ to }) => to === name)
    .map(({ from }) => byName.get(from))
    .filter((node) => titleOf(node) !== node.name);
  return html`<div class="build-editor build-equation">
    <${TextBox}
      label="Equation" lines="3" value=${equation} spellcheck=${false}
      hint=${'For example: Normal(2 * Dose + If(Sex = "man", 5, 0), 1.5). ' +
      'A name with spaces goes in `backticks`. Ctrl+Enter applies it.'}
      onCommit=${(text) => editNode("set_equation", name, { text, step })}
    />
    <div class="row build-input">
      ${[...new Set(labelled)].map((node) => html`<span><code>${node.name}</code> is ${titleOf(node)}</span>`)}
    </div>
  </div>`;
}

export function GateEditor({ facts: { name, step, gate } }) {
  const [error, attempt] = useRefusal();
  const on = gate.inputs.map(([parent, , states]) => [parent, states]);
  const change = (parts) =>
    attempt(editNode("set_gate", name, { rule: gate.rule, threshold: gate.threshold, on, step, ...parts }));
  const tick = (parent, state, ticked) => {
    const changed = (states) => (ticked ? [...states, state] : states.filter((other) => other !== state));
    change({ on: on.map(([each, states]) => [each, each === parent ? changed(states) : states]) });
  };
  const setRule = ({ target: { value } }) => change({ rule: value, threshold: value === "at-least" ? 1 : null });
  return html`<div class="build-editor stack">
    ${
      gate.rule === "count"
        ? html`<p>It counts the inputs that are on.</p>`
        : html`<div class="row">
          It takes its first state if
          <select aria-label="Rule" value=${gate.rule} onChange=${setRule}>
            ${RULES.map(([rule, text]) => html`<option value=${rule}>${text}</option>`)}
          </select>
          ${
            gate.threshold &&
            html`<select
              aria-label="How many" value=${gate.threshold}
              onChange=${({ target }) => change({ threshold: Number(target.value) })}
            >
              ${on.map((_, place) => html`<option value=${place + 1}>${place + 1}</option>`)}
            </select>`
          }
        </div>`
    }
    <${Problem} error=${error} />
    ${gate.inputs.map(
      ([parent, states, ticked]) => html`<div class="row build-input" role="group" aria-label=${parent}>
        <span><strong>${parent}</strong> is on if it is</span>
        ${states.map(
          (state) =>
            html`<label>
              <input
                type="checkbox" checked=${ticked.includes(state)}
                onChange=${({ target }) => tick(parent, state, target.checked)}
              /> ${state}
            </label>`,
        )}
      </div>`,
    )}
  </div>`;
}

export const Thresholds = ({ facts: { name, step, thresholds } }) =>
  thresholds.length > 0 &&
  html`<div class="build-thresholds">
    ${thresholds.map(
      ([parent, cuts]) => html`<${TextBox}
        key=${parent} label="Split ${parent} at" value=${cuts.join("; ")} placeholder="37.5; 39"
        onCommit=${(text) => editNode("set_thresholds", name, { parent, text, step })}
      />`,
    )}
  </div>`;

export function DecisionNote() {
  const lacksUtility = useStore((state) => !state.doc?.model.nodes.some((node) => node.role === "utility"));
  return html`<p class="build-note muted">
    A decision has no numbers: the best option is worked out for you.
    ${lacksUtility ? " Add a utility node to say which outcomes are good." : " The Decide view compares the options."}
  </p>`;
}
