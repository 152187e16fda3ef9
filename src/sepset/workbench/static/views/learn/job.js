// Following work that runs on the server, and cancelling it.
import { html, useEffect, useRef, useState } from "../../core/preact.js";
import { useStore } from "../../core/store.js";
import { ask } from "../../core/api.js";
import { Button, Problem } from "../../parts/index.js";

const POLL_MS = 300;
const STAGES = new Map([
  ["model", "Learning the model"],
  ["quality", "Checking it on held-out rows"],
  ["confidence", "Measuring the confidence in its arcs"],
  ["scores", "Scoring"],
]);
const INTERRUPTED = "The work stopped before its end: the workbench was closed, or memory ran out. Start it again.";

/** `poll` is the action that says how the job stands. `act` runs one that starts or cancels it, and says if it did. */
export function useJob(poll, edition) {
  const revision = useStore((state) => state.doc?.revision);
  const [status, setStatus] = useState(null);
  const [error, setError] = useState(null);
  const [beat, setBeat] = useState(0);
  const turns = useRef(0);
  async function follow(action, args) {
    const turn = ++turns.current;
    try {
      const answer = await ask(action, args);
      if (turn === turns.current) setStatus(answer);
    } finally {
      setBeat((count) => count + 1);
    }
  }
  // A failed poll needs no message of its own: the frame says when the server is away, and the next poll tries again.
  const refresh = () => follow(poll).catch(() => {});
  const running = status?.state === "running";
  useEffect(() => void refresh(), [revision, edition]);
  useEffect(() => {
    const timer = running && setTimeout(refresh, POLL_MS);
    return () => clearTimeout(timer);
  }, [beat, running]);
  const act = (action, args) =>
    follow(action, args).then(
      () => (setError(null), true),
      (refusal) => (setError(refusal), false),
    );
  return { status, running, error, act };
}

export function JobStatus({ job: { status, running, error }, onCancel }) {
  if (!running) {
    const failure = status?.state === "interrupted" ? INTERRUPTED : status?.error;
    return html`<${Problem} error=${error ?? failure} />
      ${!error && status?.state === "cancelled" && html`<p class="muted" role="status">Cancelled.</p>`}`;
  }
  const [task, share] = status.progress ?? [];
  const stage = STAGES.get(status.stage) ?? "Starting";
  return html`<div class="learn-progress">
    <div class="grow">
      <b role="status">${stage}</b>
      <progress aria-label=${stage} key=${typeof share} ...${typeof share === "number" ? { value: share } : {}} />
      <span class="muted number">${task ? `${task} · ` : ""}${Math.floor(status.seconds)} s</span>
      ${status.remark && html`<p class="muted">${status.remark}</p>`}
    </div>
    <${Button} icon="stop" onClick=${onCancel}>Cancel<//>
  </div>`;
}
