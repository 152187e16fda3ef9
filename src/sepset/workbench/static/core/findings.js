// Entering and clearing findings, and putting them into words.
import { commit } from "./api.js";
import { figure, percent } from "./numbers.js";

function request(variable, { kind, value }) {
  if (kind === "not") return ["explore.rule_out", { variable, value }];
  return [Array.isArray(value) ? "explore.weigh" : "explore.observe", { variable, kind, value }];
}

export const setFinding = (variable, finding, options) =>
  commit(...request(variable, finding), { at: variable, ...options });

export const clearFinding = (...variables) => commit("explore.clear", { variables });

export const findingOn = (doc, variable) => doc.findings.find((finding) => finding.variable === variable);

/** Enter a state, or clear it if it is entered already. That is decided after any clicks still under way. */
export function toggleState(variable, value, kind = "state", options = {}) {
  const choose = (doc) => {
    const present = findingOn(doc, variable);
    const entered = present?.value === value && (present.kind === kind || kind === "state");
    return entered ? ["explore.clear", { variables: [variable] }] : request(variable, { kind, value });
  };
  return commit(choose, null, { at: variable, ...options });
}

export const titleOf = (node) => node.label || node.name;

export const stateTitle = (node, state) => node.stateLabels[node.states.indexOf(state)] || state;

/** Say what a finding states, without its variable. */
export function findingText(node, { kind, value }) {
  const named = (state) => (typeof state === "number" ? String(state) : stateTitle(node, state));
  if (kind === "not") return `not ${value.map(named).join(", ")}`;
  if (kind === "belief") return value.map(([state, share]) => `${named(state)} ${percent(share)}`).join(", ");
  if (kind === "likelihood") return value.map(([state, weight]) => `${named(state)} ×${figure(weight)}`).join(", ");
  return kind === "do" ? `set to ${named(value)}` : named(value);
}
