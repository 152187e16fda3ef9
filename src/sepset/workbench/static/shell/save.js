// Saving is a download, so no file is ever replaced unasked.
import { download } from "../core/api.js";
import { html, useState } from "../core/preact.js";
import { toast, useStore } from "../core/store.js";
import { Button, Dialog, Field, Problem } from "../parts/index.js";
import { unfinishedNodes } from "../views/build/entries.js";

const FORMATS = [
  ["json", "sepset (.json): holds everything"],
  ["xdsl", "GeNIe (.xdsl)"],
  ["net", "Hugin (.net)"],
  ["dne", "Netica (.dne)"],
  ["bif", "BIF (.bif)"],
  ["xml", "XMLBIF (.xml)"],
  ["uai", "UAI (.uai): no positions"],
];
const PICTURES = ["png", "svg", "pdf"];

export function Save({ onClose }) {
  const doc = useStore((state) => state.doc);
  const [choices, setChoices] = useState({ name: doc.title, extension: "json", findings: false, rename: false });
  const [error, setError] = useState(null);
  const choose =
    (key, property = "value") =>
    ({ target }) => {
      setChoices({ ...choices, [key]: target[property] });
      setError(null);
    };
  const isPicture = PICTURES.includes(choices.extension);
  const save = async (event) => {
    event.preventDefault();
    try {
      const { name, extension } = choices;
      const request = isPicture ? ["documents.save_picture", { name, extension }] : ["documents.save_as", choices];
      toast(`Saved ${await download(...request)} to your downloads.`);
      onClose();
    } catch (refusal) {
      setError(refusal);
    }
  };
  const hasFindings = !isPicture && doc.plain === doc.model && doc.findings.some(({ kind }) => kind !== "do");
  const unfinished = unfinishedNodes().filter((name) => doc.model.byName.has(name));
  return html`<${Dialog} title="Save a file" onClose=${onClose}>
    <form class="stack" onSubmit=${save}>
      <${Field} label="File name"><input value=${choices.name} onInput=${choose("name")} /><//>
      <${Field} label="Format" hint="A format that cannot hold this model says what it lacks.">
        <select value=${choices.extension} onChange=${choose("extension")}>
          ${FORMATS.map(([extension, text]) => html`<option value=${extension}>${text}</option>`)}
          ${PICTURES.map((extension) => html`<option value=${extension}>A picture (.${extension})</option>`)}
        </select>
      <//>
      ${
        hasFindings &&
        html`<label class="row">
          <input
            type="checkbox" checked=${choices.findings} onChange=${choose("findings", "checked")}
          />Include the findings
        </label>`
      }
      ${
        choices.extension !== "json" && !isPicture &&
        html`<label class="row">
          <input
            type="checkbox" checked=${choices.rename} onChange=${choose("rename", "checked")}
          />Change names that this format cannot hold
        </label>`
      }
      ${unfinished.length > 0 && html`<p role="status">
        The file will lack the unfinished rows of ${unfinished.join(", ")}. Finish them under Build.
      </p>`}
      <${Problem} error=${error} />
      <div class="row ends">
        <${Button} onClick=${onClose}>Cancel<//><${Button} kind="primary" type="submit" icon="download">Download<//>
      </div>
    </form>
  <//>`;
}
