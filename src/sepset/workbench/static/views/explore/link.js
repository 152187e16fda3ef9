import { reveal } from "../../canvas/camera.js";
import { titleOf } from "../../core/findings.js";
import { html } from "../../core/preact.js";
import { select } from "../../core/store.js";

/** A variable's name, which leads to its node. */
export function NodeLink({ node }) {
  const go = () => {
    select({ nodes: [node.name] });
    reveal(node.name);
  };
  return html`<button type="button" class="explore-link clip" title=${node.description || titleOf(node)} onClick=${go}>
    ${titleOf(node)}
  </button>`;
}
