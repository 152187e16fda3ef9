// Choosing which variables are diagnoses, which can be tested, and what the tests cost.
import { html, useState } from "../../core/preact.js";
import { ask, useAnswer } from "../../core/api.js";
import { Button, Dialog, Problem } from "../../parts/index.js";
import { NumberEntry, Picker } from "../analysis/fields.js";
import { Note } from "../analysis/lists.js";
import { nameText } from "../analysis/wording.js";

export function RolesNote({ roles }) {
  return roles.origin === "guessed" &&
    html`<${Note}>The model does not say what its diagnoses are, so these are a guess.<//>`;
}

export function Roles({ graph, roles, onSaved, onClose }) {
  const [targets, setTargets] = useState(roles.targets);
  const [tests, setTests] = useState(roles.ownTests ? roles.tests : null);
  const [costs, setCosts] = useState(new Map(roles.costs));
  const [error, setError] = useState(null);
  const names = graph.nodes.map((node) => node.name);
  const usual = useAnswer("diagnose.usual_tests", { targets }).result ?? roles.tests;
  const ticked = (tests ?? usual).filter((name) => !targets.includes(name));
  const title = (name) => nameText(graph, name);

  async function save(choices) {
    try {
      await ask("diagnose.choose", choices);
      onSaved();
      onClose();
    } catch (refusal) {
      setError(refusal);
    }
  }
  const cost = (name) => ticked.includes(name) &&
    html`<${NumberEntry} class="diagnose-cost" placeholder="free" aria-label=${`Cost of ${name}`}
      value=${costs.get(name)} onChange=${(value) => setCosts(new Map(costs).set(name, value))} />`;
  return html`<${Dialog} title="Diagnoses and tests" onClose=${onClose}>
    <div class="stack">
      <div class="diagnose-roles">
        <${Picker} label="Diagnoses" names=${names} chosen=${targets} onChange=${setTargets} titleOf=${title} />
        <${Picker} label="Tests and costs" names=${names.filter((name) => !targets.includes(name))}
          chosen=${ticked} onChange=${setTests} titleOf=${title} extra=${cost} />
      </div>
      <${Note}>With costs, tests are ranked by what they tell for each unit of cost, so free ones come first.<//>
      <${Problem} error=${error} />
      <div class="row">
        <${Button} kind="quiet" onClick=${() => save({ targets: null, tests: null })}>Use the defaults<//>
        <span class="grow" />
        <${Button} onClick=${onClose}>Cancel<//>
        <${Button} kind="primary" disabled=${!targets.length}
          onClick=${() => save({ targets, tests, costs: [...costs].filter(([, value]) => value) })}>Apply<//>
      </div>
    </div>
  <//>`;
}
