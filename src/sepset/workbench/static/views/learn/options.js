// The settings that most people leave alone: how cells are read, how the graph is searched for, and how it is checked.
import { html } from "../../core/preact.js";
import { Field, Problem } from "../../parts/index.js";
import { Check, ChoiceField, Entry, NumberEntry, asOptions } from "../analysis/fields.js";
import { FileOptions } from "../analysis/table-drop.js";

const MEASUREMENTS = [
  ["auto", "Automatic"],
  ["bins", "Cut into bins"],
  ["gaussian", "Keep as numbers"],
];
const METHODS = [
  ["auto", "Automatic"],
  ["exact", "Exact: the best graph of all"],
  ["order", "Search over orders"],
  ["hill-climb", "Hill climbing"],
  ["tabu", "Tabu search"],
  ["ges", "Greedy equivalence search"],
  ["pc", "PC: independence tests"],
  ["mmhc", "Max-min hill climbing"],
];
const SCORES = [
  ["bic", "BIC"],
  ["aic", "AIC: more arcs"],
  ["bdeu", "BDeu"],
  ["k2", "K2"],
];
const CONFIDENCES = [
  ["bootstrap", "Bootstrap: learn from resamples"],
  ["posterior", "Posterior probability"],
  ["none", "Skip"],
];

const choice = (study, name, label, options, hint) =>
  html`<${ChoiceField} label=${label} hint=${hint} error=${study.errorAt(name)} options=${options}
    value=${study.settings[name]} onChange=${study.set(name)} />`;

const number = (study, name, label, placeholder) =>
  html`<${Field} label=${label} error=${study.errorAt(name)}>
    <${NumberEntry} whole required=${!placeholder} placeholder=${placeholder} value=${study.settings[name]}
      onChange=${study.set(name)} />
  <//>`;

export function Reading({ study }) {
  const { table, settings, usualMissing } = study;
  const headers = table.columns.map((column) => column.name);
  const marks = (text) => {
    const listed = text.split(/,\s*/).filter(Boolean);
    return listed.join() === usualMissing.join() ? null : listed;
  };
  return html`<details class="analysis-details"
    open=${table.columns.some((column) => column.use === "faulty") || undefined}>
    <summary>Reading the table</summary>
    <${Field} label="Marks of a missing cell" hint="With commas between them. An empty cell is always missing."
      error=${study.errorAt("missing")}>
      <${Entry} value=${(settings.missing ?? usualMissing).join(", ")}
        onChange=${(text) => study.set("missing")(marks(text))} />
    <//>
    ${choice(study, "continuous", "Measurements", MEASUREMENTS,
      "Automatic keeps numbers only if every column is a measurement.")}
    ${choice(study, "weights", "Column that counts cases", asOptions(headers, "None: a row is one case"))}
    <${Check} label="Take “Yes” and “yes” as one state" checked=${settings.merge_case}
      onChange=${study.set("merge_case")} />
    <${FileOptions} options=${table.options}
      onChange=${(options) => study.attempt("file", "learn.reread", () => ({ options }))} />
    <${Problem} error=${study.errorAt("file")} />
  </details>`;
}

export const Search = ({ study }) =>
  html`<details class="analysis-details">
    <summary>Searching for the graph</summary>
    ${choice(study, "method", "Search", METHODS)}
    ${choice(study, "score", "Score", SCORES)}
    ${number(study, "max_parents", "Most parents of a variable", "No limit")}
  </details>`;

export const Checks = ({ study }) =>
  html`<details class="analysis-details">
    <summary>Checking the result</summary>
    <${Check} label="Cross-validate" checked=${study.settings.validate} onChange=${study.set("validate")} />
    ${study.settings.validate && number(study, "folds", "Folds")}
    ${choice(study, "confidence", "Confidence in the arcs", CONFIDENCES)}
    ${study.settings.confidence === "bootstrap" && number(study, "replicates", "Resamples")}
  </details>`;
