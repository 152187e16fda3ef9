// One node. From afar it shows only its name over bare bars, and from farther only its box.
import { titleOf } from "../core/findings.js";
import { figure } from "../core/numbers.js";
import { classes, html, memo } from "../core/preact.js";
import { MOST_ROWS } from "./geometry.js";
import { breakable, farSize, needsTwoLines } from "./lettering.js";
import { Curve, fitting, Sketch, StateRow } from "./states.js";

const SHORT_NAME = 8; // Such a name leaves room for the start of its description.
const FINDING_TAGS = {
  state: "seen",
  number: "seen",
  do: "set",
  not: "partly",
  likelihood: "unsure",
  belief: "unsure",
};

export const Node = memo(({ node, x, y, width, height, detail, belief, finding, mark, tone, flags, connectable }) => {
  const place = { left: `${x - width / 2}px`, top: `${y - height / 2}px`, width: `${width}px`, height: `${height}px` };
  const style = classes("node", node.role, detail, finding && "known", tone && `tone-${tone}`, flags);
  const title = titleOf(node);
  if (detail !== "full") {
    const shares = fitting(node, belief)?.p && shownStates(node, belief).map((index) => belief.p[index]);
    const text = `${finding ? "✓ " : ""}${breakable(title)}`;
    return html`<div class=${style} data-node=${node.name} style=${place} title=${title}>
      ${shares && html`<${Sketch} shares=${shares} />`}
      ${detail === "named" && html`<span style=${{ fontSize: `${farSize(text, height)}px` }}>${text}</span>`}
    </div>`;
  }
  const gloss = !node.label && title.length <= SHORT_NAME && node.description.split("\n")[0];
  const tag = node.role === "decision" ? (finding ? "made" : "decision") : FINDING_TAGS[finding?.kind];
  return html`<div class=${style} data-node=${node.name} style=${place} role="group" aria-label=${title}>
    <div class="node-header" title=${[title, node.label && node.name, node.description].filter(Boolean).join("\n")}>
      <span class=${classes("node-title", needsTwoLines(title, tag) && "long")}>${title}</span>
      ${gloss && html`<span class="node-gloss clip">${gloss}</span>`}
      ${(tag || node.role === "utility") && html`<span class="node-tag">${tag ?? "utility"}</span>`}
    </div>
    <${Body} node=${node} belief=${fitting(node, belief)} finding=${finding} />
    ${mark && html`<span class="node-mark">${mark}</span>`}
    ${connectable && html`<span class="node-handle" title="Drag to another node to add an arc"></span>`}
  </div>`;
});

function Body({ node, belief, finding }) {
  if (node.role === "utility") {
    return html`<div class="node-utility" data-utility=${belief?.utility}>
      ${belief && html`<span class="muted">expected</span><strong>${figure(belief.utility, 6)}</strong>`}
    </div>`;
  }
  if (node.continuous) return html`<${Curve} belief=${belief} />`;
  const shown = shownStates(node, belief);
  const rest = node.states.length - shown.length;
  return html`${shown.map(
    (index) =>
      html`<${StateRow} key=${index} node=${node} index=${index} belief=${belief} finding=${finding} tabIndex="-1" />`,
  )}${rest > 0 && html`<div class="node-more">and ${rest} ${belief ? "less likely" : "more"}…</div>`}`;
}

/** Return the positions of the states that have room: the likeliest, in their declared order. */
function shownStates({ states }, belief) {
  const all = states.map((_, index) => index);
  if (all.length <= MOST_ROWS) return all;
  if (belief) all.sort((one, other) => belief.p[other] - belief.p[one]);
  return all.slice(0, MOST_ROWS - 1).sort((one, other) => one - other);
}
