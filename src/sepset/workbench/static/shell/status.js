// Telling the user what is going on: work under way, and passing messages.
import { ask } from "../core/api.js";
import { classes, html, useEffect, useState } from "../core/preact.js";
import { dismissToast, useStore } from "../core/store.js";
import { Busy, Button, Icon } from "../parts/index.js";

const NOTICEABLE_MS = 250,
  LONG_MS = 2000;

export function Activity({ idle = null }) {
  const working = useStore((state) => state.pending > 0);
  const [label, setLabel] = useState(null);
  useEffect(() => {
    setLabel(null);
    if (!working) return;
    let current = true;
    const explain = async () => {
      const warming = await ask("documents.is_warming").catch(() => false);
      if (current && warming) setLabel("Compiling, first time only…");
    };
    const timers = [setTimeout(() => setLabel("Working…"), NOTICEABLE_MS), setTimeout(explain, LONG_MS)];
    return () => {
      current = false;
      timers.forEach(clearTimeout);
    };
  }, [working]);
  return html`<span class="activity" data-working=${working}>
    ${working && label ? html`<${Busy} label=${label} />` : idle}
  </span>`;
}

export function Toasts() {
  const toasts = useStore((state) => state.toasts);
  return html`<div class="toasts" aria-live="polite">
    ${toasts.map(
      ({
        id,
        message,
        tone,
      }) => html`<div key=${id} class=${classes("toast", tone)} role=${tone === "danger" ? "alert" : undefined}>
        ${tone === "danger" && html`<${Icon} name="warning" />`}
        <span class="grow">${message}</span>
        <${Button} kind="quiet" small icon="close" label="Dismiss" onClick=${() => dismissToast(id)} />
      </div>`,
    )}
  </div>`;
}
