// The learned model on the canvas, beside its checks and its report.
import { html, useMemo, useState } from "../../core/preact.js";
import { useStore } from "../../core/store.js";
import { commit, showView, useAnswer } from "../../core/api.js";
import { indexed } from "../../core/document.js";
import { counted } from "../../core/numbers.js";
import { Canvas } from "../../canvas/canvas.js";
import { Busy, Button, Empty, Problem, Section, Segmented, Side } from "../../parts/index.js";
import { Note, Notices } from "../analysis/lists.js";
import { ArcKey, Confidence, arcStyles } from "./confidence.js";
import { JobStatus } from "./job.js";
import { Quality } from "./quality.js";

const PARTS = [
  ["quality", "Quality"],
  ["confidence", "Arcs"],
  ["model", "Report"],
];

export function Result({ study, job, learned: { result, error, busy }, onBack }) {
  const status = html`<${JobStatus} job=${job} onCancel=${() => job.act("learn.cancel")} />`;
  if (result) return html`<${Learned} study=${study} job=${job} result=${result} status=${status} />`;
  return html`<div class="page">
    <div class="learn-narrow stack">
      ${job.status?.state && html`<div class="card stack">${status}${busy && !job.running && html`<${Busy} />`}</div>`}
      <${Problem} error=${error} />
      ${
        !job.running && !busy &&
        html`<${Empty} title="Nothing is learned yet">
        <${Button} onClick=${onBack}>Go to the table<//><//>`
      }
    </div>
  </div>`;
}

function Learned({ study, job, result, status }) {
  const model = useStore((state) => state.doc?.model);
  const [chosenPart, setPart] = useState(null);
  const preview = useAnswer("learn.preview", result.inUse || result.automatic ? null : { job: result.id });
  const drawn = useMemo(() => preview.result && indexed(preview.result), [preview.result]);
  const graph = result.inUse ? model : drawn;
  const arcStyle = useMemo(() => graph && arcStyles(result.confidence, graph), [result, graph]);
  const part = chosenPart ?? (model.kind === "dynamic" && result.kind === "fit" ? "model" : "quality");
  const superseded = job.status.state !== "done" && !job.status.version.startsWith(result.id);
  const basis = ({ table, settings }) => JSON.stringify([table?.file, table?.options, settings]);
  const outdated = basis(result) !== basis(study);
  // A running job reports several times a second, which is no reason to draw a large network again.
  const canvas = useMemo(
    () =>
      graph &&
      html`<${Canvas} graph=${graph} bars=${result.inUse} arcStyle=${arcStyle}
      tools=${arcStyle && html`<${ArcKey} />`} />`,
    [graph, result],
  );
  return html`${canvas ?? html`<div class="page"><${Problem} error=${preview.error} /></div>`}
    <${Side} label="Result">
      <${Section} title=${`${result.kind === "fit" ? "Fitted to" : "Learned from"} ${result.table.name}`}>
        ${status}
        ${graph && html`<p>${counted(graph.nodes.length, "variable")} and ${counted(graph.arcs.length, "arc")}.</p>`}
        ${
          superseded
            ? html`<${Note}>Shown here is the result before that.<//>`
            : outdated && html`<${Note}>The table or the settings have changed since. Learn again to use them.<//>`
        }
        ${result.difference && html`<${Difference} difference=${result.difference} />`}
        <${Use} result=${result} />
      <//>
      <div class="analysis-parts stack">
        <${Segmented} label="Part of the result" options=${PARTS} value=${part} onChange=${setPart} />
        <${Part} part=${part} result=${result} study=${study} />
      </div>
    <//>`;
}

function Difference({ difference }) {
  const kinds = [
    ["missing", "Lacks"],
    ["extra", "Adds"],
    ["reversed", "Reverses"],
  ].filter(([kind]) => difference[kind].length);
  if (!kinds.length) return html`<${Note}>Its arcs are those of the open model.<//>`;
  const counts = kinds.map(([kind, verb]) => `${verb.toLowerCase()} ${difference[kind].length}`);
  return html`<details class="analysis-details">
    <summary>Beside the open model: ${counts.join(", ")}</summary>
    <dl class="learn-facts">
      ${kinds.map(
        ([kind, verb]) => html`<dt>${verb}</dt>
        <dd>${difference[kind].map((arc) => arc.join(" → ")).join(", ")}</dd>`,
      )}
    </dl>
  </details>`;
}

function Use({ result }) {
  const hasModel = useStore((state) => state.doc?.model.nodes.length > 0);
  if (result.automatic) return null;
  if (result.inUse)
    return html`<div class="row"><span class="muted grow">It is the open model.</span>
    <${Button} small onClick=${() => showView("explore")}>Explore it<//></div>`;
  return html`<${Button} kind="primary" onClick=${() => commit("learn.use", { job: result.id })}>Use this model<//>
    ${hasModel && html`<${Note}>This is a preview. If you use it, the open model is kept among your recent work.<//>`}`;
}

function Part({ part, result, study }) {
  const found = result[part];
  if (found?.error) return html`<${Problem} error=${found.error} />`;
  if (!found) {
    return result.running
      ? html`<${Busy} label="This comes when its check is done." />`
      : html`<${Note}>This check was not made: it was switched off or cancelled, or the model is dynamic.<//>`;
  }
  return html`${part === "quality" && html`<${Quality} quality=${found} fitted=${result.kind === "fit"} />`}
    ${
      part === "confidence" &&
      html`<${Confidence} confidence=${found} eitherWay=${result.model.eitherWay}
      study=${result.kind === "learn" && study.table && study} />`
    }
    ${
      part === "model" &&
      html`<dl class="learn-facts" aria-label="Report">
      ${found.report.map(([label, text]) => html`<dt>${label}</dt><dd>${text}</dd>`)}</dl>`
    }
    <${Notices} notices=${found.notices} />`;
}
