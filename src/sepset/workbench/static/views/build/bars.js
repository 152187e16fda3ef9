// Why the nodes show no bars, or only estimates. A model that is half built often has no answers yet.
import { commit } from "../../core/api.js";
import { html } from "../../core/preact.js";
import { useStore } from "../../core/store.js";
import { Button, Section } from "../../parts/index.js";

const answerBy = (method) => commit("explore.use_method", { method });

export function AboutBars({ model }) {
  const error = useStore((state) => state.beliefs?.error);
  const method = useStore((state) => state.doc?.method);
  if (!error && !method) return null;
  const outOfReach = error?.kind === "TooLargeError" || (error?.kind === "QueryError" && model.nodes.some((node) => node.continuous));
  const canEstimate = outOfReach && !method && model.kind === "network";
  return html`<div class="build-bars" role="status">
    <${Section} title=${error ? "No bars for now" : "The bars are estimates"}>
      ${error && html`<p>${canEstimate ? "This model has no exact answers within reach." : error.message}</p>`}
      ${canEstimate && html`<div><${Button} small onClick=${() => answerBy("likelihood-weighting")}>Estimate them<//></div>`}
      ${method && html`<div><${Button} small onClick=${() => answerBy(null)}>Go back to exact answers<//></div>`}
    <//>
  </div>`;
}
