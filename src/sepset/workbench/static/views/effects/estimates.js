// The size of an effect: from a table, with the checks on it, and from the model's own numbers.
import { commit, useAnswer } from "../../core/api.js";
import { counted, figure, percent } from "../../core/numbers.js";
import { html } from "../../core/preact.js";
import { Busy, Button, Problem, Section } from "../../parts/index.js";
import { Answer, Note, Notices } from "../analysis/lists.js";
import { Rereading, TableDrop } from "../analysis/table-drop.js";
import { amount, signed } from "../analysis/wording.js";

async function upload(file, options) {
  const { error } = await commit("effects.upload", { options }, { file, quiet: true, keepsBeliefs: true });
  if (error) throw error;
}

const reread = (options) => commit("effects.reread", { options }, { quiet: true, keepsBeliefs: true });

export function FromTable({ study: { table, strategy } }) {
  const { result, error, busy } = useAnswer("effects.from_table", table?.rows && strategy ? {} : null);
  const drop = html`<${TableDrop} label="Choose or drop a table" send=${upload}
    hint="A row for each case, and columns named as the variables" />`;
  if (!table) return html`<${Section} title="From a table">${drop}<//>`;
  return html`<${Section} title="From a table">
    <${Problem} error=${(!table.own && table.unreadable) || (!busy && error)} />
    ${busy && !result && html`<${Busy} label="Estimating" />`}
    ${!strategy && html`<p>No table of the measured variables can give this effect here.</p>`}
    ${
      result &&
      html`<${Answer} busy=${busy}>
        <${Figures} effect=${result} interval=${result.interval} kind="confidence" />
        <${Notices} notices=${result.notices} />
        <${Checks} effect=${result} />
      <//>`
    }
    <details class="analysis-details" open=${Boolean(table.unreadable) || undefined}>
      <summary>
        ${table.name}${table.rows && `, ${counted(table.rows, "row")}`}${!table.own && ", as read in Learn"}
      </summary>
      <div class="stack">
        ${
          table.own &&
          html`<${Rereading} table=${table} send=${reread} />
          <div><${Button} small icon="trash" onClick=${() => commit("effects.remove")}>Remove this table<//></div>`
        }
        ${drop}
      </div>
    </details>
  <//>`;
}

export function FromModel({ study: { causal } }) {
  const { result, error, busy } = useAnswer("effects.from_model");
  const drawn = useAnswer("effects.from_model", result?.fitted && !busy ? { with_interval: true } : null);
  const interval = drawn.busy ? null : drawn.result?.interval;
  const isBlank = result && !result.fitted && causal.length > 0 && Math.abs(result.difference) < 1e-12;
  return html`<${Section} title="From the model">
    ${error && html`<p class="muted" role="status">${error.message}</p>`}
    ${busy && !result && !error && html`<${Busy} label="Asking the model" />`}
    ${
      result &&
      html`<${Answer} busy=${busy}>
        <${Figures} effect=${result} interval=${interval} kind="credible" />
        ${drawn.busy && html`<${Busy} label="Working out the interval" />`}
        <${Problem} error=${!drawn.busy && drawn.error} />
        <${Note}>
          This takes the model's numbers as right, and ignores any findings.
          ${!result.fitted && " It has no interval, since the model does not know how many cases they rest on."}
          ${isBlank && " A new arc does nothing until it has numbers."}
        <//>
      <//>`
    }
  <//>`;
}

function Figures({ effect: { question, difference, treated, control, association }, interval, kind }) {
  const rows = [
    ["If all were treated", treated],
    ["If all were controls", control],
    ["Unadjusted difference", association],
  ].filter(([, number]) => number !== null);
  const range = interval?.map((end) => amount(end)).join(" to ");
  return html`<${Note}>The effect of ${question}<//>
    <div class="analysis-headline">
      <output data-value=${difference} data-low=${interval?.[0]} data-high=${interval?.[1]}>
        ${signed(difference)}
      </output>
      ${range && html`<span class="muted">95% ${kind} interval<br /><b>${range}</b></span>`}
    </div>
    <dl class="explore-totals">
      ${rows.map(([label, number]) => html`<dt>${label}</dt><dd>${amount(number)}</dd>`)}
    </dl>`;
}

function Checks({ effect: { overlap, balance, robustness, instrument_strength: strength, assumptions } }) {
  const worst = (part) => Math.max(...balance.map(([, gaps]) => gaps[part])).toFixed(2);
  const chances = overlap?.propensities?.map(percent).join(" to ");
  const checks = [
    overlap && balance.length > 0 &&
      `Overlap: ${chances ? `the chance of treatment runs from ${chances}, and ` : ""}` +
        `${percent(overlap.scarce)} of cases are extrapolated.`,
    balance.length > 0 &&
      `Balance: the worst gap was ${worst("before")}, and is now ${worst("after")}. Below 0.1 is good.`,
    robustness &&
      `To undo the effect, a hidden cause must explain ${percent(robustness.to_zero)} of the residual variance of ` +
        `both treatment and outcome; to take the interval to zero, ${percent(robustness.to_interval)}.` +
        (robustness.e_value ? ` The E-value is ${figure(robustness.e_value, 3)}.` : ""),
    strength !== null && `The instrument's strength is F = ${figure(strength, 3)}.`,
    ...assumptions.map((text) => `Assumed: ${text}`),
  ];
  return html`<details class="analysis-details">
    <summary>Checks and assumptions</summary>
    <ul class="effects-paths">${checks.filter(Boolean).map((text) => html`<li>${text}</li>`)}</ul>
  </details>`;
}
