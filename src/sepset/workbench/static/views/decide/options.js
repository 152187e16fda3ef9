// The options of the next decision, and what is to be seen before it.
import { html, useEffect, useRef } from "../../core/preact.js";
import { useStore } from "../../core/store.js";
import { figure } from "../../core/numbers.js";
import { Button } from "../../parts/index.js";
import { enterState } from "../analysis/findings.js";
import { Note, Span } from "../analysis/lists.js";
import { nameText, stateText } from "../analysis/wording.js";

export function NextDecision({ graph, next }) {
  const beliefs = useStore((state) => state.beliefs);
  const [panel, entered] = [useRef(null), useRef(false)];
  // What was clicked is gone with the next answer, so the keyboard moves on to the first thing left to do.
  useEffect(() => {
    if (entered.current) panel.current.querySelector("button:enabled")?.focus({ preventScroll: true });
    entered.current = false;
  }, [next]);
  function enter(variable, state) {
    entered.current = true;
    enterState(variable, state);
  }
  return html`<div class="stack" ref=${panel}>
    ${next.awaited.map((name) => html`<div class="decide-awaited" role="group" aria-label=${`Result of ${name}`}>
      <span>First see <b>${nameText(graph, name)}</b></span>
      ${graph.byName.get(name)?.states.map((state, place) =>
        html`<${Button} small disabled=${beliefs?.byName.get(name)?.p?.[place] === 0} onClick=${() => enter(name, state)}>${stateText(graph, name, state)}<//>`)}
    </div>`)}
    ${next.awaited.length > 0 && html`<${Note}>Choosing without seeing that would be worth:<//>`}
    <${Options} advice=${next} onTake=${(option) => enter(next.decision, option)} />
  </div>`;
}

export function Options({ advice: { decision, options, best }, onTake }) {
  const worths = options.map(([, worth]) => worth);
  const [low, high] = [Math.min(0, ...worths), Math.max(0, ...worths)];
  return html`<ul class="decide-options" aria-label=${`Options of ${decision}`}>
    ${options.map(([option, worth]) => html`<li key=${option} class=${option === best ? "best" : ""} data-utility=${worth}>
      <span class="row"><b class="clip">${option}</b>${option === best && html`<span class="tag">best</span>`}</span>
      <${Span} to=${worth} low=${low} high=${high} mark=${0} strong=${option === best} />
      <span class="number">${figure(worth)}</span>
      ${onTake && html`<${Button} small kind=${option === best ? "primary" : undefined} aria-label=${`Take ${option}`}
        onClick=${() => onTake(option)}>Take<//>`}
    </li>`)}
  </ul>`;
}
