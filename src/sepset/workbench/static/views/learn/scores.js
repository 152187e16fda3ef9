// Scoring other rows with the open model, and downloading them.
import { html, useEffect, useRef, useState } from "../../core/preact.js";
import { useStore } from "../../core/store.js";
import { ask, download, useAnswer } from "../../core/api.js";
import { counted, figure } from "../../core/numbers.js";
import { Button, Problem } from "../../parts/index.js";
import { useEdition } from "../analysis/edition.js";
import { Elsewhere } from "../analysis/elsewhere.js";
import { Check, Picker } from "../analysis/fields.js";
import { Note, Notices } from "../analysis/lists.js";
import { TableDrop } from "../analysis/table-drop.js";
import { nameText } from "../analysis/wording.js";
import { JobStatus, useJob } from "./job.js";

export function Scores({ target }) {
  const doc = useStore((state) => state.doc);
  const { kind, nodes } = doc.model;
  if (nodes.length && ["network", "field"].includes(kind)) return html`<${Scoring} doc=${doc} target=${target} />`;
  const views = !nodes.length ? [] : kind === "diagram" ? [["decide", "Go to Decide"]] : [["time", "Go to Time"]];
  return html`<${Elsewhere} title="There is no network to score with" views=${views}>
    Rows are scored by the open model, which must have no decisions and no time steps. Learn one first, or open one.
  <//>`;
}

function Scoring({ doc, target }) {
  const [edition, changed] = useEdition();
  const [refusal, setRefusal] = useState(null);
  const [picked, setPicked] = useState(null);
  const [forgiving, setForgiving] = useState(false);
  const job = useJob("learn.scoring", edition);
  const { result: rows, error } = useAnswer("learn.rows", { edition });
  const usual = doc.model.byName.has(target) ? [target] : (rows?.absent ?? []);
  const targets = (picked ?? job.status?.targets ?? usual).filter((name) => doc.model.byName.has(name));
  const send = (file, options) => ask("learn.upload_rows", { options }, { file }).then(changed);
  const remove = () => ask("learn.remove_rows").then(() => (setRefusal(null), changed()), setRefusal);
  const unknown = forgiving ? "missing" : "error";
  const { status } = job;
  const fresh =
    status?.current && status.unknown === unknown && JSON.stringify(status.targets) === JSON.stringify(targets);
  return html`<div class="page">
    <div class="learn-narrow wide stack">
      <h1>Score rows with “${doc.title}”</h1>
      <p class="muted">Each row's own cells are the evidence. You get your table back, with the probabilities added.</p>
      <${TableDrop} label=${rows ? "Choose or drop other rows" : "Choose or drop the rows to score"}
        hint="CSV, Excel or Parquet" send=${send} />
      <${Problem} error=${error ?? refusal} />
      ${
        rows &&
        html`<section class="card stack" aria-label="What to predict">
          <div class="row">
            <p class="grow">
              <b>${rows.name}</b> has ${counted(rows.rows, "row")},
              ${` and columns for ${rows.matched} of ${counted(doc.model.nodes.length, "variable")}.`}
            </p>
            <${Button} small kind="quiet" icon="trash" label="Remove these rows and their scores" onClick=${remove} />
          </div>
          <${Picker} label="Predict" names=${doc.model.nodes.map((node) => node.name)} chosen=${targets}
            onChange=${setPicked} titleOf=${(name) => nameText(doc.model, name)} />
          <${Note}>The column of a predicted variable is never used as evidence.<//>
          <${Check} label="Take a value that the model does not know as missing" checked=${forgiving}
            onChange=${setForgiving} />
          ${
            (job.running || job.error || fresh) &&
            html`<${JobStatus} job=${job} onCancel=${() => job.act("learn.cancel_scoring")} />`
          }
          <div><${Button} kind="primary" icon="play" aria-disabled=${job.running}
            onClick=${() => job.running || job.act("learn.score", { targets, unknown })}>Score<//></div>
        </section>`
      }
      ${fresh && status.state === "done" && html`<${Scored}
        key=${status.id} job=${status.id} scores=${status.scores}
      />`}
    </div>
  </div>`;
}

function Scored({ job, scores: { rows, impossible, headers, preview, notices } }) {
  const [error, setError] = useState(null);
  const card = useRef(null);
  useEffect(() => void card.current.scrollIntoView({ block: "nearest" }), []);
  const ruledOut = impossible > 0 && `The model rules out ${counted(impossible, "row")}, whose answers are left empty.`;
  const cell = (value) =>
    typeof value === "number" ? html`<td class="number">${figure(value)}</td>` : html`<td>${value ?? "–"}</td>`;
  return html`<section class="card stack" aria-label="Scores" ref=${card}>
    <div class="row">
      <h2 class="grow analysis-title" role="status">${counted(rows, "row")} scored</h2>
      <${Button} kind="primary" icon="download"
        onClick=${() => download("learn.save_scores", { job }).then(() => setError(null), setError)}>Download CSV<//>
    </div>
    <${Problem} error=${error ?? ruledOut} />
    <div class="analysis-scroll" tabindex="0">
      <table class="data" aria-label="The first rows">
        <thead><tr><th>Row</th>
          ${headers.map(
            (header, at) =>
              html`<th class=${preview.some((row) => typeof row[at] === "number") ? "number" : ""}>${header}</th>`,
          )}
          </tr></thead>
        <tbody>${preview.map((row, place) => html`<tr><th scope="row">${place + 1}</th>${row.map(cell)}</tr>`)}</tbody>
      </table>
    </div>
    <${Notices} notices=${notices} />
  </section>`;
}
