// What the findings cut off from the selected nodes.
import { useAnswer } from "../../core/api.js";
import { titleOf } from "../../core/findings.js";
import { counted } from "../../core/numbers.js";
import { html, useMemo } from "../../core/preact.js";
import { Problem, Section } from "../../parts/index.js";
import { NodeLink } from "./link.js";

const MOST_LISTED = 12;

const wordFor = (graph) => (graph.kind === "field" ? "separated" : "d-separated");

/** Return the server's answer, with `marks` and `arcStyle` for the canvas. */
export function useSeparation(graph, chosen, marking) {
  const answer = useAnswer("explore.separation", chosen.length ? { variables: chosen.map((node) => node.name) } : null);
  const { result } = answer;
  const drawing = useMemo(() => {
    if (!result || !marking) return {};
    const mark = { text: wordFor(graph), tone: "faint" };
    const places = new Map(result.pair?.path?.map((name, index) => [name, index]));
    const onPath = (arc) => Math.abs(places.get(arc.from) - places.get(arc.to)) === 1;
    return {
      marks: new Map(result.separated.map((name) => [name, mark])),
      arcStyle: places.size ? (arc) => (onPath(arc) ? { width: 4.5, tone: "accent" } : undefined) : undefined,
    };
  }, [result, marking, graph]);
  return { ...answer, ...drawing };
}

export function Separation({ graph, chosen, answer: { result, error, busy }, marking, onMarking }) {
  const toggle = html`<label class="row muted explore-note">
    <input type="checkbox" checked=${marking} onChange=${() => onMarking(!marking)} />Mark on the network
  </label>`;
  return html`<${Section} title="Independence" actions=${toggle}>
    <${Problem} error=${error} />
    ${result && html`<div class="stack ${busy ? "outdated" : ""}">
      <${Verdict} graph=${graph} chosen=${chosen} ...${result} />
    </div>`}
  <//>`;
}

function Verdict({ graph, chosen, sources, separated, pair }) {
  const nodes = (names) => names.map((name) => graph.byName.get(name)).filter(Boolean);
  const [titles, word] = [nodes(sources).map(titleOf), wordFor(graph)];
  if (!sources.length)
    return html`<p class="muted">
      ${chosen.length > 1 ? "These are" : "It is"} known, so there is nothing left to learn.
    </p>`;
  const subject = titles.length === 1 ? titles[0] : "the selected variables";
  const path = nodes(pair?.path ?? []).map((node, index) => [
    index > 0 && (pair.forward[index - 1] ? " → " : " ← "),
    titleOf(node),
  ]);
  return html`
    ${
      pair &&
      html`<p>
        ${titles[0]} and ${titles[1]} are <strong>${pair.separated ? word : `not ${word}`}</strong>${
          pair.separated
            ? ": given the findings, neither says anything about the other."
            : html`: one may tell of the other${path.length > 0 && html`, along <span class="explore-path">
              ${path}
            </span>`}.`
        }
      </p>`
    }
    <p class="muted">
      ${
        separated.length
          ? `Given the findings, ${counted(separated.length, "variable")} can say nothing about ${subject} (${word}):`
          : `Every variable that is not known may bear on ${subject}.`
      }
      ${chosen.length === 1 && !separated.length && " Shift+click another to see how."}
    </p>
    ${
      separated.length > 0 &&
      html`<div class="explore-names">
        ${nodes(separated.slice(0, MOST_LISTED)).map((node) => html`<${NodeLink} node=${node} />`)}
        ${separated.length > MOST_LISTED && html`<span class="muted">and ${separated.length - MOST_LISTED} more</span>`}
      </div>`
    }
  `;
}
