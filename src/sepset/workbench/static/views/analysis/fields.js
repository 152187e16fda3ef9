// Inputs that the analytic views share.
import { html, useLayoutEffect, useMemo, useState } from "../../core/preact.js";
import { typedNumber } from "../../core/numbers.js";
import { Field } from "../../parts/index.js";

const MOST_LISTED = 150;

/** A drop-down list of [value, text] pairs. Values may be of any type, null included. */
export function Choice({ options, value, onChange, ...rest }) {
  const chosen = options.findIndex(([own]) => own === value);
  const texts = options.map(([, text]) => text);
  const items = useMemo(
    () =>
      texts.map(
        (text, place) => html`<option value=${String(place)}>
    ${text}</option>`,
      ),
    [JSON.stringify(texts)],
  );
  return html`<select ...${rest} value=${String(Math.max(chosen, 0))}
    onChange=${(event) => onChange(options[Number(event.currentTarget.value)][0])}>
    ${items}
  </select>`;
}

export const ChoiceField = ({ label, hint, error, ...rest }) =>
  html`<${Field} label=${label} hint=${hint} error=${error}><${Choice} aria-label=${label} ...${rest} /><//>`;

export const asOptions = (names, none) => [...(none ? [[null, none]] : []), ...names.map((name) => [name, name])];

export function Check({ label, checked, onChange, ...rest }) {
  return html`<label class="analysis-check">
    <input type="checkbox" ...${rest} checked=${checked} onChange=${(event) => onChange(event.currentTarget.checked)} />
    <span>${label}</span>
  </label>`;
}

/** A text box that reports on Enter or on leaving it, and keeps what is being typed through a redraw. */
export function Entry({ value, onChange, objection = () => "", ...rest }) {
  const [draft, setDraft] = useState(null);
  useLayoutEffect(() => setDraft(null), [value]); // A later effect could wipe out the first keys typed.
  function type({ currentTarget: box }) {
    box.setCustomValidity("");
    setDraft(box.value);
  }
  function finish({ currentTarget: box }) {
    box.setCustomValidity(objection(box.value.trim()));
    if (box.reportValidity()) onChange(box.value.trim());
  }
  return html`<input type="text" ...${rest} value=${draft ?? value ?? ""} onInput=${type} onChange=${finish} />`;
}

/** An `Entry` for a number. With `whole`, a count; unless it is `required`, an empty box gives null. */
export function NumberEntry({ onChange, whole, required, ...rest }) {
  function objection(text) {
    if (text === "" && !required) return "";
    if (whole) return /^\d+$/.test(text) ? "" : "Type a whole number, in digits only.";
    return typedNumber(text) === null ? "Type a number, such as 1250 or 1.25." : "";
  }
  return html`<${Entry} inputmode=${whole ? "numeric" : "decimal"} ...${rest} objection=${objection}
    onChange=${(text) => onChange(typedNumber(text))} />`;
}

export const matching = (items, query, textOf) =>
  items.filter((item) => textOf(item).toLowerCase().includes(query.trim().toLowerCase()));

/** Tick some of many names. `extra(name)` adds a control to a row. */
export function Picker({ label, names, chosen, onChange, titleOf = (name) => name, extra }) {
  const [query, setQuery] = useState("");
  const found = matching(names, query, (name) => `${name} ${titleOf(name)}`);
  const ticked = new Set(chosen);
  const toggle = (name, on) => onChange(on ? [...chosen, name] : chosen.filter((other) => other !== name));
  return html`<fieldset class="analysis-picker">
    <legend>${label} <span class="muted">${chosen.length.toLocaleString("en")} chosen</span></legend>
    ${
      names.length > 10 &&
      html`<input type="search" placeholder="Find" aria-label=${`Find among ${label}`} value=${query}
      onInput=${(event) => setQuery(event.currentTarget.value)} />`
    }
    <div class="analysis-picker-list">
      ${found.slice(0, MOST_LISTED).map(
        (name) => html`<div class="row" key=${name}>
          <${Check} label=${titleOf(name)} checked=${ticked.has(name)} onChange=${(on) => toggle(name, on)} />
          ${extra?.(name)}
        </div>`,
      )}
      ${found.length > MOST_LISTED && html`<p class="muted">Type to find the other ${found.length - MOST_LISTED}.</p>`}
      ${!found.length && html`<p class="muted">Nothing matches.</p>`}
    </div>
  </fieldset>`;
}
