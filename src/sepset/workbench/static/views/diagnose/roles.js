// Choosing which variables are diagnoses, which can be tested, and what the tests cost.
import { html, useState } from "../../core/preact.js";
import { useStore } from "../../core/store.js";
import { commit, useAnswer } from "../../core/api.js";
import { Button, Dialog, Problem } from "../../parts/index.js";
import { NumberEntry, Picker } from "../analysis/fields.js";
import { Note } from "../analysis/lists.js";
import { nameText } from "../analysis/wording.js";

export function Roles({ choices, onSaved, onClose }) {
  const { model, plain } = useStore((state) => state.doc);
  // A dynamic model's variable has one role at all its steps.
  const source = (name) => plain.byName.get(name)?.source ?? name;
  const sources = (names) => [...new Set(names.map(source))];
  const [targets, setTargets] = useState(sources(choices.targets));
  const [tests, setTests] = useState(choices.own_tests ? sources(choices.tests) : null);
  const [costs, setCosts] = useState(new Map(choices.costs.map(([name, cost]) => [source(name), cost])));
  const [error, setError] = useState(null);
  const names = model.nodes.map((node) => node.name);
  const usual = useAnswer("diagnose.usual_tests", { targets });
  const ticked = (tests ?? usual.result ?? sources(choices.tests)).filter((name) => !targets.includes(name));
  const title = (name) => nameText(model, name);

  async function save(chosen) {
    const priced = [...costs].filter(([, value]) => value);
    const { ok, error: refusal } = await commit("diagnose.choose", { ...chosen, costs: priced }, { quiet: true });
    if (!ok) return setError(refusal);
    onSaved();
    onClose();
  }
  function apply(event) {
    event.preventDefault();
    if (!targets.length) setError("Tick at least one diagnosis.");
    else if (tests && !ticked.length) setError("Tick at least one test.");
    else save({ targets, tests: tests ? ticked : [] });
  }
  const cost = (name) =>
    ticked.includes(name) &&
    html`<${NumberEntry} class="diagnose-cost" placeholder="free" aria-label=${`Cost of ${name}`}
      value=${costs.get(name)} onChange=${(value) => setCosts(new Map(costs).set(name, value))} />`;
  return html`<${Dialog} title="Diagnoses and tests" onClose=${onClose}>
    <form class="stack" onSubmit=${apply}>
      <div class="diagnose-roles">
        <${Picker} label="Diagnoses" names=${names} chosen=${targets} onChange=${setTargets} titleOf=${title} />
        <${Picker} label="Tests and costs" names=${names.filter((name) => !targets.includes(name))}
          chosen=${ticked} onChange=${setTests} titleOf=${title} extra=${cost} />
      </div>
      <${Note}>What you tick is saved with the model. With costs, tests are ranked by what they give for their cost.<//>
      <${Problem} error=${error} />
      <div class="row">
        <${Button} kind="quiet" onClick=${() => save({ targets: [], tests: [] })}>Guess them for me<//>
        <span class="grow" />
        <${Button} onClick=${onClose}>Cancel<//>
        <${Button} kind="primary" type="submit">Apply<//>
      </div>
    </form>
  <//>`;
}
