// Observations from a table with a row for each step.
import { html, useState } from "../../core/preact.js";
import { ask, download, useAnswer } from "../../core/api.js";
import { Button, Field, Problem } from "../../parts/index.js";
import { Check, ChoiceField, NumberEntry, asOptions } from "../analysis/fields.js";
import { Note, Notices } from "../analysis/lists.js";
import { TableDrop } from "../analysis/table-drop.js";
import { Options } from "../decide/options.js";
import { Series } from "./series.js";

export function Recorded({ table, onChange, ...rest }) {
  const send = (file, options) => ask("time.upload", { options }, { file }).then(onChange);
  const hint = "CSV, Excel or Parquet, with a row for each step and a column for each variable that was observed.";
  return html`<${Problem} error=${table.error} />
    ${table.result && html`<${Tracked} ...${rest} table=${table.result} onChange=${onChange} />`}
    <${TableDrop} label=${table.result ? "Choose another table" : "Choose a table of observations"} hint=${hint}
      send=${send} />`;
}

function Tracked({ doc, table, variable, mode, meaning, edition, onChange }) {
  const decides = doc.model.kind === "dynamic-diagram";
  const [ahead, setAhead] = useState(decides ? 2 : 3);
  const [approximate, setApproximate] = useState(false);
  const [[sequence, page], setPlace] = useState([0, 0]);
  const [failure, setFailure] = useState(null);
  const question = { variable, mode, ahead, approximate: approximate && mode === "filter" };
  const answer = useAnswer("time.track", { ...question, sequence, page, edition });
  const { sequences = [], pages = 1, advice, notices } = answer.result ?? {};
  const attempt = (promise) => promise.then(() => setFailure(null), setFailure);
  const place = (keys) =>
    attempt(ask("time.place_rows", { time: table.time, sequence: table.sequence, ...keys }).then(onChange));
  const paging =
    pages > 1 &&
    html`
    <${Button} small disabled=${page >= pages - 1} onClick=${() => setPlace([sequence, page + 1])}>Earlier<//>
    <${Button} small disabled=${page <= 0} onClick=${() => setPlace([sequence, page - 1])}>Later<//>`;
  return html`<${Series} answer=${answer} graph=${doc.model} meaning=${meaning} actions=${paging}>
    ${
      advice?.decision &&
      html`<section class="card stack" aria-label="Advice">
        <h2 class="analysis-title">Next: ${advice.decision}</h2>
        ${
          advice.awaited.length
            ? html`<${Note}>It is to see ${advice.awaited.join(", ")} first.<//>`
            : html`<${Options}
          graph=${doc.model} advice=${advice} />`
        }
      </section>`
    }
    <section class="card stack" aria-label="Table">
      <div class="row">
        <h2 class="grow clip analysis-title">${table.name}</h2>
        <${Button} small icon="download" disabled=${!answer.result}
          onClick=${() => attempt(download("time.save", { ...question, shown: table }))}>Download beliefs<//>
        <${Button} small kind="quiet" icon="trash" label="Remove the table"
          onClick=${() => attempt(ask("time.remove", {}).then(onChange))} />
      </div>
      <div class="analysis-fields">
        ${
          !decides && table.spare.length > 0 &&
          html`
          <${ChoiceField} label="Time column" options=${asOptions(table.spare, "None: rows are in order")}
            value=${table.time} onChange=${(time) => place({ time })} />
          <${ChoiceField} label="Sequence column" options=${asOptions(table.spare, "None: one sequence")}
            value=${table.sequence} onChange=${(name) => place({ sequence: name })} />`
        }
        ${
          sequences.length > 1 &&
          html`<${ChoiceField} label="Sequence shown"
            options=${sequences.map((name, at) => [at, name])} value=${sequence}
          onChange=${(at) => setPlace([at, 0])} />`
        }
        <${Field} label=${decides ? "Steps to plan" : "Steps to forecast"}>
          <${NumberEntry} whole required value=${ahead} onChange=${setAhead} />
        <//>
      </div>
      ${decides && html`<${Note}>The rows are taken as one sequence, in the file's order.<//>`}
      ${
        !decides && mode === "filter" && (approximate || answer.error) &&
        html`<${Check} label="Estimate with a particle filter, for a model with no exact answer" checked=${approximate}
        onChange=${setApproximate} />`
      }
      <${Problem} error=${failure} />
      <${Notices} notices=${notices} />
    </section>
  <//>`;
}
