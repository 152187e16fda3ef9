// A refused change, explained beside the node concerned.
import { html, useLayoutEffect } from "../core/preact.js";
import { store } from "../core/store.js";
import { Button, Problem } from "../parts/index.js";

const WIDTH = 320,
  EDGE = 8,
  ROOM = 140;

export function Callout({ problem, box, camera }) {
  useLayoutEffect(() => camera.reveal(problem.at, false), [problem]);
  const { x, y } = camera.toScreen(box ?? camera);
  const reach = ((box?.height ?? 0) * camera.zoom) / 2 + EDGE;
  const left = `${Math.max(Math.min(x - WIDTH / 2, camera.width - WIDTH - EDGE), EDGE)}px`;
  const below = y + reach + ROOM < camera.height;
  const place = below
    ? { top: `${Math.max(y + reach, EDGE)}px` }
    : { bottom: `${Math.max(camera.height - y + reach, EDGE)}px` };
  return html`<div class="callout" data-at=${problem.at} style=${{ left, width: `${WIDTH}px`, ...place }}>
    <${Problem} error=${problem} />
    <${Button} kind="quiet" small icon="close" label="Dismiss" onClick=${() => store.set({ problem: null })} />
  </div>`;
}
