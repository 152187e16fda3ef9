// The options of the next decision, and what is to be seen before it.
import { html } from "../../core/preact.js";
import { useStore } from "../../core/store.js";
import { figure } from "../../core/numbers.js";
import { Button } from "../../parts/index.js";
import { useAnswering } from "../analysis/findings.js";
import { Note, Span } from "../analysis/lists.js";
import { nameText, stateText } from "../analysis/wording.js";

export function NextDecision({ graph, next }) {
  const beliefs = useStore((state) => state.beliefs);
  const [panel, enter] = useAnswering(next);
  return html`<div class="stack" ref=${panel}>
    ${next.awaited.map(
      (name) => html`<div class="decide-awaited" role="group" aria-label=${`Result of ${name}`}>
      <span>First see <b>${nameText(graph, name)}</b></span>
      ${graph.byName.get(name)?.states.map(
        (state, place) =>
          html`<${Button} small disabled=${beliefs?.byName.get(name)?.p?.[place] === 0} onClick=${enter(name, state)}>
          ${stateText(graph, name, state)}<//>`,
      )}
    </div>`,
    )}
    ${next.awaited.length > 0 && html`<${Note}>Choosing without seeing that would be worth:<//>`}
    <${Options} graph=${graph} advice=${next} taking=${(option) => enter(next.decision, option)} />
  </div>`;
}

/** `taking(option)`, if given, makes the click handler of an option. */
export function Options({ graph, advice: { decision, options, best }, taking, label = `Options of ${decision}` }) {
  const worths = options.map(([, worth]) => worth);
  const [low, high] = [Math.min(0, ...worths), Math.max(0, ...worths)];
  return html`<ul class="decide-options" aria-label=${label}>
    ${options.map(
      ([option, worth]) => html`<li key=${option} class=${option === best ? "best" : ""} data-utility=${worth}>
      <span class="row"><b class="clip">${stateText(graph, decision, option)}</b>
        ${option === best && html`<span class="tag">best</span>`}</span>
      <${Span} to=${worth} low=${low} high=${high} mark=${0} strong=${option === best} />
      <span class="number">${figure(worth)}</span>
      ${
        taking &&
        html`<${Button} small kind=${option === best ? "primary" : undefined} aria-label=${`Take ${option}`}
        onClick=${taking(option)}>Take<//>`
      }
    </li>`,
    )}
  </ul>`;
}
