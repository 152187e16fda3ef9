// The list of a node's states.
import { html, useLayoutEffect, useRef, useState } from "../../core/preact.js";
import { Button, Problem, Section } from "../../parts/index.js";
import { editNode } from "./edits.js";
import { TextBox, useRefusal } from "./text-box.js";

const AT_FIRST = 50;

export function States({ node, growable }) {
  const { name, states, stateLabels, cuts } = node;
  const noun = node.role === "decision" ? "option" : "state";
  const [error, attempt] = useRefusal();
  const [shown, setShown] = useState(AT_FIRST);
  const [focus, setFocus] = useState(null); // The control that the cursor follows to, once an edit is drawn.
  const list = useRef();
  useLayoutEffect(() => {
    const row = focus && list.current.children[Math.min(focus.place, states.length - 1)];
    const control = row && (row.querySelector(`${focus.control}:enabled`) ?? row.querySelector("input"));
    control?.focus();
    control?.select?.();
  }, [focus]);
  const edit = async (action, args, place, control) => {
    const { ok, result } = await attempt(editNode(action, name, args));
    if (!ok) return;
    setShown(Math.max(shown, (result ?? place) + 1));
    setFocus({ place: result ?? place, control });
  };
  const move = (place, by) => edit("move_state", { place, to: place + by }, place + by, by < 0 ? ".up" : ".down");
  const add = html`<${Button} small icon="plus" onClick=${() => edit("add_state", {}, 0, "input")}>Add ${noun}<//>`;
  return html`<${Section} title=${node.role === "decision" ? "Options" : "States"} actions=${growable && !cuts && add}>
    <ol class="build-list" ref=${list}>
      ${states.slice(0, shown).map(
        (state, place) => html`<li key=${place}>
          <${TextBox}
            name="Name of ${noun} ${place + 1}" value=${state}
            onCommit=${(text) => editNode("rename_state", name, { place, new_name: text.trim() })}
          />
          ${
            stateLabels.length > 0 &&
            html`<${TextBox}
              name="Label of ${noun} ${place + 1}" value=${stateLabels[place]} placeholder="Label"
              onCommit=${(label) => editNode("label_state", name, { place, label })}
            />`
          }
          ${
            !cuts &&
            html`<${Button}
              kind="quiet" small class="up" icon="up" label="Move ${state} up" disabled=${!place}
              onClick=${() => move(place, -1)}
            />
            <${Button}
              kind="quiet" small class="down" icon="down" label="Move ${state} down"
              disabled=${place === states.length - 1} onClick=${() => move(place, 1)}
            />
            <${Button}
              kind="quiet" small icon="close" label="Delete ${noun} ${state}" disabled=${states.length < 2}
              onClick=${() => edit("delete_state", { place }, place, "input")}
            />`
          }
        </li>`,
      )}
    </ol>
    ${states.length > shown && html`<${Button} small onClick=${() => setShown(4 * shown)}>
      Show more of the ${states.length}
    <//>`}
    <${Problem} error=${error} />
    ${
      node.role === "chance" &&
      html`<details class="build-more" open=${Boolean(cuts)}>
        <summary>Ranges of a number</summary>
        <${TextBox}
          label="Cut points" value=${cuts?.join("; ") ?? ""} placeholder="18; 65"
          hint="One fewer than the states, rising. A number can then be entered as a finding."
          onCommit=${(text) => editNode("set_cuts", name, { text })}
        />
      </details>`
    }
  <//>`;
}
