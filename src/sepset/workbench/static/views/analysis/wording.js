// How variables, states and numbers are put into words.
import { stateTitle } from "../../core/findings.js";
import { figure } from "../../core/numbers.js";

/** What people call a variable: its label, or a description short enough to serve as one. */
export function nameText(graph, name) {
  const node = graph.byName.get(name);
  if (!node) return name;
  const brief = node.description && node.description.length <= 32 && !node.description.includes("\n");
  return node.label || (brief ? `${node.description} (${name})` : name);
}

export function stateText(graph, name, state) {
  const node = graph.byName.get(name);
  return node ? stateTitle(node, state) : state;
}

export const signed = (number) => `${number > 0 ? "+" : ""}${figure(number)}`;

export const fixed = (number, digits) => (number === null ? "∞" : number.toFixed(digits).replace("-", "−"));
