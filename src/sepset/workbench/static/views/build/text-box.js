// Controls whose edits may be refused. The reason appears under them, and what was typed stays.
import { classes, html, useLayoutEffect, useRef, useState } from "../../core/preact.js";
import { Field, Problem } from "../../parts/index.js";

/** Return the last refusal, and a function that waits for an edit and notes whether it was refused. */
export function useRefusal() {
  const [error, setError] = useState(null);
  const attempt = async (edit) => {
    const outcome = await edit;
    setError(outcome.error);
    return outcome;
  };
  return [error, attempt];
}

/**
 * Text that is sent by `onCommit(text)` on Enter or on leaving the box; Escape takes it back.
 * With `lines` it is a larger box, in which Enter starts a new line. With `name` in place of `label` it is bare.
 */
export function TextBox({ value, onCommit, onDone, label, name, hint, lines, class: extra, ...rest }) {
  const [typed, setTyped] = useState(null);
  const [error, setError] = useState(null);
  const sent = useRef(null);
  const send = async (text) => {
    if (sent.current === text) return false;
    sent.current = text;
    const { error: refusal } = text === value ? {} : await onCommit(text);
    if (sent.current !== text) return false;
    setError(refusal);
    if (refusal) return false;
    sent.current = null;
    setTyped((now) => (now === text ? null : now));
    return true;
  };
  // Leaving the page is leaving the box, though a browser sends no blur for it.
  useLayoutEffect(() => {
    if (typed === null) return;
    const leave = () => void send(typed);
    addEventListener("beforeunload", leave);
    return () => removeEventListener("beforeunload", leave);
  });
  const onKeyDown = async ({ key, target, ctrlKey, metaKey, isComposing }) => {
    if (isComposing) return;
    if (key === "Escape") {
      setTyped(null);
      setError(null);
      target.value = value;
      onDone?.();
    } else if (key === "Enter" && (!lines || ctrlKey || metaKey) && (await send(target.value))) {
      if (document.activeElement === target) onDone?.();
    }
  };
  const onInput = ({ target }) => {
    sent.current = null;
    setTyped(target.value);
  };
  const box = html`<${lines ? "textarea" : "input"}
    class=${extra} rows=${lines} value=${typed ?? value} aria-label=${name} aria-invalid=${Boolean(error)}
    autocomplete="off"
    onInput=${onInput} onKeyDown=${onKeyDown} onBlur=${({ target }) => typed !== null && send(target.value)} ...${rest}
  />`;
  return label
    ? html`<${Field} label=${label} hint=${hint} error=${error}>${box}<//>`
    : html`<div class=${classes("field", "grow", error && "invalid")}>${box}<${Problem} error=${error} /></div>`;
}
