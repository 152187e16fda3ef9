// How the numbers of one column become states.
import { html, useState } from "../../core/preact.js";
import { typedNumber } from "../../core/numbers.js";
import { Button, Dialog, Field, Problem } from "../../parts/index.js";
import { ChoiceField } from "../analysis/fields.js";

const WAYS = [
  [null, "Automatic"],
  ["quantiles", "Equally full bins"],
  ["width", "Equally wide bins"],
  ["cuts", "My own cut points"],
  ["categories", "Each value is a state"],
  ["numbers", "Keep as numbers"],
];
const CUTS_HINT = "Rising, with spaces between them, as in 18 65. A value equal to a cut goes in the bin above it.";

export function BinsDialog({ study, column, onClose }) {
  const [, kept = null, numbers = []] = study.settings.treatments.find(([name]) => name === column.name) ?? [];
  const [way, setWay] = useState(kept);
  const [count, setCount] = useState(String((kept !== "cuts" && numbers[0]) || (column.cuts?.length ?? 3) + 1));
  const [cuts, setCuts] = useState((kept === "cuts" ? numbers : (column.cuts ?? [])).join(" "));
  const [unreadable, setUnreadable] = useState(null);
  const counts = way === "quantiles" || way === "width";

  async function apply(event) {
    event.preventDefault();
    const words = way === "cuts" ? cuts.trim().split(/,?\s+|\s*;\s*/) : counts ? [count] : [];
    const bad = words.find((word) => typedNumber(word) === null);
    setUnreadable(bad === undefined ? null : bad ? `“${bad}” is not a number.` : "Give a number.");
    if (bad !== undefined) return;
    const own = way === null ? [] : [[column.name, way, words.map(typedNumber)]];
    const edit = (now) => ({ treatments: [...now.treatments.filter(([name]) => name !== column.name), ...own] });
    if (await study.configure(`bins ${column.name}`, edit)) onClose();
  }
  return html`<${Dialog} title=${`Bins of ${column.name}`} onClose=${onClose}>
    <form class="stack" onSubmit=${apply}>
      <${ChoiceField} label="What becomes of its numbers" options=${WAYS} value=${way} onChange=${setWay} />
      ${
        counts &&
        html`<${Field} label="Number of bins">
        <input inputmode="numeric" value=${count} onInput=${(event) => setCount(event.currentTarget.value)} /><//>`
      }
      ${
        way === "cuts" &&
        html`<${Field} label="Cut points" hint=${CUTS_HINT}>
        <input value=${cuts} onInput=${(event) => setCuts(event.currentTarget.value)} /><//>`
      }
      <${Problem} error=${unreadable ?? study.errorAt(`bins ${column.name}`)} />
      <div class="row ends">
        <${Button} onClick=${onClose}>Cancel<//><${Button} kind="primary" type="submit">Apply<//>
      </div>
    </form>
  <//>`;
}
