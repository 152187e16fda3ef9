// Choosing a table, and saying how to read one whose layout cannot be worked out.
import { html, useState } from "../../core/preact.js";
import { Busy, Button, Field, FileDrop, Problem } from "../../parts/index.js";
import { ChoiceField, Entry, NumberEntry } from "./fields.js";

const ENDINGS = ".csv,.tsv,.txt,.dat,.gz,.xlsx,.xlsm,.xlsb,.xls,.ods,.parquet";
const SEPARATORS = [
  [null, "Automatic"],
  [",", "Comma"],
  [";", "Semicolon"],
  ["\t", "Tab"],
  ["|", "Bar"],
  [" ", "Spaces"],
];
const DECIMALS = [
  [null, "Automatic"],
  [".", "Point: 1.5"],
  [",", "Comma: 1,5"],
];

export function FileOptions({ options, onChange }) {
  const set = (name) => (value) => onChange({ ...options, [name]: value === "" ? null : value });
  return html`<div class="analysis-fields">
    <${ChoiceField} label="Separator" options=${SEPARATORS} value=${options.separator ?? null}
      onChange=${set("separator")} />
    <${ChoiceField}
      label="Decimal mark" options=${DECIMALS} value=${options.decimal ?? null} onChange=${set("decimal")}
    />
    <${Field} label="Line of the column names">
      <${NumberEntry} whole placeholder="Automatic" value=${options.header_line} onChange=${set("header_line")} />
    <//>
    <${Field} label="Sheet"><${Entry} placeholder="Automatic" value=${options.sheet} onChange=${set("sheet")} /><//>
    <${Field} label="Text encoding">
      <${Entry} placeholder="Automatic" value=${options.encoding} onChange=${set("encoding")} /><//>
  </div>`;
}

/** `send(file, options)` uploads, and throws if the table is refused. */
export function TableDrop({ label, hint, send }) {
  const [attempt, setAttempt] = useState(null);
  const [options, setOptions] = useState({});
  async function upload(file, chosen) {
    setOptions(chosen);
    setAttempt({ file, busy: true });
    try {
      await send(file, chosen);
      setAttempt(null);
    } catch (error) {
      setAttempt({ file, error });
    }
  }
  const mayHelp = ["DataError", "QueryError"].includes(attempt?.error?.kind);
  return html`<div class="stack">
    <${FileDrop} label=${label} hint=${hint} accept=${ENDINGS} onFile=${(file) => upload(file, {})} />
    ${attempt?.busy && html`<${Busy} label=${`Reading ${attempt.file.name}`} />`}
    <${Problem} error=${attempt?.error} />
    ${
      mayHelp &&
      html`<details class="analysis-details">
        <summary>Say how to read ${attempt.file.name}</summary>
        <${FileOptions} options=${options} onChange=${setOptions} />
        <div><${Button} onClick=${() => upload(attempt.file, options)}>Try again<//></div>
      </details>`
    }
  </div>`;
}
