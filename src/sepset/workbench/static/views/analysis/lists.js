// Ranked lists, their bars, and the library's notices.
import { html, useState } from "../../core/preact.js";
import { Button, Icon } from "../../parts/index.js";

/** Show the first `step` items, and `step` times more at each request. Returns the items and the button. */
export function useMore(items, step) {
  const [count, setCount] = useState(step);
  const rest = items.length - count;
  const button =
    rest > 0 &&
    html`<${Button} kind="quiet" small icon="down" onClick=${() => setCount(count + Math.max(step, 50))}>
      Show more (${rest.toLocaleString("en")})
    <//>`;
  return [items.slice(0, count), button];
}

/** A bar from `from` to `to` on a scale from `low` to `high`, with a tick at `mark`. Leftward ones are hatched. */
export function Span({ from = 0, to, low = 0, high = 1, mark = null, strong = false }) {
  const place = (value) => (100 * (Math.min(Math.max(value, low), high) - low)) / (high - low || 1);
  const [left, right] = [place(from), place(to)].sort((a, b) => a - b);
  return html`<span class="analysis-span" aria-hidden="true">
    <span class=${`analysis-fill${to < from ? " backward" : ""}${strong ? " strong" : ""}`}
      style=${{ left: `${left}%`, width: `${right - left}%` }} />
    ${mark !== null && html`<span class="analysis-tick" style=${{ left: `${place(mark)}%` }} />`}
  </span>`;
}

export function Notices({ notices }) {
  if (!notices?.length) return null;
  return html`<ul class="analysis-notices" aria-label="Notices">
    ${notices.map((notice) => html`<li><${Icon} name="help" /><span>${notice}</span></li>`)}
  </ul>`;
}

export const Note = ({ children }) => html`<p class="muted analysis-note">${children}</p>`;

/** An answer, dimmed while a newer one is on its way. */
export const Answer = ({ busy, children }) =>
  html`<div class="analysis-answer stack" aria-busy=${busy}>${children}</div>`;
