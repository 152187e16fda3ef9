// How well the model predicts rows that it was not learned from, beside a model with no arcs.
import { html, useState } from "../../core/preact.js";
import { counted, figure, percent } from "../../core/numbers.js";
import { Chart, PERCENT_AXIS } from "../analysis/chart.js";
import { Choice } from "../analysis/fields.js";
import { Note } from "../analysis/lists.js";
import { fixed } from "../analysis/wording.js";
import { Curves } from "./curves.js";

const PERFECT = {
  name: "Perfect",
  points: [
    [0, 0],
    [1, 1],
  ],
  guide: true,
};
const decimals = (number) => fixed(number, 3);
const MEASURES = [
  ["accuracy", "Accuracy", "higher is better", percent],
  ["logLoss", "Log loss", "lower is better", decimals],
  ["brier", "Brier score", "lower is better", decimals],
  ["rocArea", "ROC area", "higher is better", decimals],
  ["averagePrecision", "Average precision", "higher is better", decimals],
  ["rmse", "Typical error (RMSE)", "lower is better", figure],
  ["mae", "Mean absolute error", "lower is better", figure],
  ["coverage", "Inside their 95% interval", "near 95% is best", percent],
  ["logLikelihood", "Log likelihood of a row", "higher is better", (log) => (log === null ? "−∞" : decimals(log))],
];

export function Quality({ job, quality, fitted }) {
  const { model, baseline, target, folds, curves } = quality;
  return html`${
    "rmse" in model &&
    html`<p class="analysis-headline">
      <output aria-label="Typical error" data-value=${model.rmse}>${figure(model.rmse, 3)}</output>
      <span class="muted">is the typical error in <b>
        ${target}</b>, against ${figure(baseline.rmse, 3)} by always giving the mean</span>
    </p>`
  }
  ${
    "accuracy" in model &&
    html`<p class="analysis-headline">
      <output aria-label="Accuracy" data-value=${model.accuracy}>${percent(model.accuracy)}</output>
      <span class="muted">right about <b>
        ${target}</b>, against ${percent(baseline.accuracy)} by always giving the commonest answer</span>
    </p>`
  }
    <table class="data analysis-table" aria-label="Quality">
      <thead><tr><th>On held-out rows</th><th class="number">Model</th><th class="number">No arcs</th></tr></thead>
      <tbody>
        ${MEASURES.filter(([key]) => key in model).map(
          ([key, name, better, text]) => html`<tr>
          <td>${name}<br /><span class="muted">${better}</span></td>
          <td class="number"><b>${text(model[key])}</b></td>
          <td class="number">${text(baseline[key])}</td>
        </tr>`,
        )}
      </tbody>
    </table>
    <${Note}>
      ${`The rows were split into ${folds} folds, and each was predicted `}
      ${
        fitted
          ? "with numbers fitted to the others. That is a fair test only if the arcs were chosen without these rows."
          : "by arcs and numbers learned afresh from the others."
      }
      ${target === null && " Name a variable to predict to see how well it is predicted."}
      ${curves?.states.length > 2 && " The ROC area and the average precision are means over the states."}
    <//>
    ${curves && html`<${Curves} key=${job} job=${job} target=${target} ...${curves} />`}
    ${quality.calibration && html`<${Calibration} target=${target} curves=${quality.calibration} />`}
    ${quality.states?.length > 0 && html`<${Confusion} states=${quality.states} counts=${quality.confusion} />`}`;
}

function Calibration({ target, curves }) {
  const [state, setState] = useState(curves.length === 3 ? curves[2].state : null);
  const { bands, error, state: shown } = curves.find((curve) => curve.state === state) ?? curves[0];
  const options = curves.map(({ state: own }) => [own, own === null ? "The likeliest state" : `${target}: ${own}`]);
  const points = bands.map(({ forecast, observed, cases }) => [
    forecast,
    observed,
    `${counted(cases, "case")} given about ${percent(forecast)}: true in ${percent(observed)}`,
  ]);
  return html`<div class="row">
      <h3 class="grow">Calibration</h3>
      <${Choice} aria-label="Calibration of"
        options=${options} value=${shown} onChange=${setState} />
    </div>
    <${Chart} label=${`Calibration. ${points.map(([, , tip]) => tip).join(". ")}`} height=${250}
      x=${{ ...PERCENT_AXIS, title: "Probability that the model gave" }} y=${PERCENT_AXIS}
      series=${[{ name: "How often it came true", points, markers: true }, PERFECT]} />
    <${Note}>On average the two differ by ${fixed(100 * error, 1)} percentage points.<//>`;
}

function Confusion({ states, counts }) {
  return html`<h3>Cases by actual state (rows) and prediction</h3>
    <div class="analysis-scroll">
      <table class="data" aria-label="Actual against predicted">
        <thead><tr><td />${states.map((state) => html`<th scope="col" class="number">${state}</th>`)}</tr></thead>
        <tbody>
          ${states.map(
            (state, row) => html`<tr>
            <th scope="row">${state}</th>
            ${counts[row].map(
              (count, column) => html`<td class=${row === column ? "number learn-right" : "number"}>
              ${count.toLocaleString("en")}</td>`,
            )}
          </tr>`,
          )}
        </tbody>
      </table>
    </div>`;
}
