// What each action is worth in each state of a diagnosis, and which is best as things stand.
import { html, useState } from "../../core/preact.js";
import { ask } from "../../core/api.js";
import { Button, Dialog, Problem } from "../../parts/index.js";
import { ChoiceField, Entry, NumberEntry } from "../analysis/fields.js";
import { Note } from "../analysis/lists.js";
import { nameText, stateText } from "../analysis/wording.js";
import { Options } from "../decide/options.js";

const FIRST_ACTIONS = [
  ["treat", []],
  ["wait", []],
];
const ABOUT_WORTH =
  "Say how good each outcome is, on any scale: 100 for the best and 0 for the worst, say. " +
  "Give the costs of tests on the same scale.";

export function Advice({ graph, ranking, onOpen }) {
  const { advice, problem } = ranking;
  return html`<div class="row">
      <h3 class="grow">
        ${advice ? `If you acted on ${nameText(graph, advice.about)} now` : "Is a test worth doing?"}
      </h3>
      <${Button} small onClick=${onOpen}>Weigh actions…<//>
    </div>
    <${Problem} error=${problem} />
    ${advice && html`<${Options} graph=${graph} label="Actions" advice=${advice} />`}`;
}

export function Utilities({ graph, choices, subject, onSaved, onClose }) {
  const [about, setAbout] = useState(choices.about ?? subject);
  const [actions, setActions] = useState(() =>
    (choices.worths.length ? choices.worths : FIRST_ACTIONS).map(([name, row], key) => ({
      key,
      name,
      row: new Map(row),
    })),
  );
  const [error, setError] = useState(null);
  const states = graph.byName.get(about)?.states ?? [];
  const change = (action, changes) => setActions(actions.map((one) => (one === action ? { ...one, ...changes } : one)));
  const add = () => setActions([...actions, { key: actions.at(-1).key + 1, name: "", row: new Map() }]);
  const save = (weighing) => ask("diagnose.weigh", weighing).then(() => (onSaved(), onClose()), setError);

  function apply(event) {
    event.preventDefault();
    const worths = actions.map(({ name, row }) => [name, states.map((state) => [state, row.get(state) ?? null])]);
    if (worths.some(([, row]) => row.some(([, worth]) => worth === null))) setError("Give a number in every box.");
    else save({ about, worths });
  }
  const heading = (action, place) => html`<th key=${action.key} scope="col"><span class="row">
    <${Entry} aria-label=${`Action ${place + 1}`} placeholder="Action" value=${action.name}
      onChange=${(name) => change(action, { name })} />
    ${
      actions.length > 2 &&
      html`<${Button} small kind="quiet" icon="close" label=${`Remove action ${place + 1}`}
      onClick=${() => setActions(actions.filter((one) => one !== action))} />`
    }
  </span></th>`;
  const cell = (state) => (action) => html`<td key=${action.key}>
    <${NumberEntry} aria-label=${`Worth of ${action.name} if ${state}`} value=${action.row.get(state)}
      onChange=${(worth) => change(action, { row: new Map(action.row).set(state, worth) })} />
  </td>`;
  return html`<${Dialog} title="What each action is worth" onClose=${onClose}>
    <form class="stack" onSubmit=${apply}>
      <${Note}>${ABOUT_WORTH}<//>
      ${
        choices.targets.length > 1 &&
        html`<${ChoiceField} label="The diagnosis to act on" value=${about}
        options=${choices.targets.map((name) => [name, nameText(graph, name)])} onChange=${setAbout} />`
      }
      <div class="diagnose-worths">
        <table class="data">
          <thead><tr><th>If ${nameText(graph, about)} is</th>${actions.map(heading)}</tr></thead>
          <tbody>${states.map(
            (state) => html`<tr key=${state}>
            <th scope="row">${stateText(graph, about, state)}</th>${actions.map(cell(state))}</tr>`,
          )}</tbody>
        </table>
      </div>
      <div><${Button} small icon="plus" onClick=${add}>Add an action<//></div>
      <${Problem} error=${error} />
      <div class="row">
        ${
          choices.about !== null &&
          html`<${Button} kind="quiet" onClick=${() => save({ about: null, worths: [] })}>Stop weighing<//>`
        }
        <span class="grow" />
        <${Button} onClick=${onClose}>Cancel<//>
        <${Button} kind="primary" type="submit">Apply<//>
      </div>
    </form>
  <//>`;
}
