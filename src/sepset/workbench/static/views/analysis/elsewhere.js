// What a view says when it has nothing to offer for the open model.
import { html } from "../../core/preact.js";
import { ask, openDocument, showView } from "../../core/api.js";
import { store, toast } from "../../core/store.js";
import { Button, Empty } from "../../parts/index.js";

const openExample = (name) =>
  ask("documents.open_example", { name })
    .then((id) => openDocument(id, store.get().view))
    .catch((error) => toast(error.message, "danger"));

/** `views` are [view, text] pairs to go on to, and `example` the [name, text] of a model that suits this view. */
export function Elsewhere({ title, views = [], example, children }) {
  return html`<div class="page analysis-elsewhere">
    <${Empty} title=${title}>
      <p>${children}</p>
      <div class="row">
        ${views.map(
          ([view, text], place) =>
            html`<${Button} kind=${place ? undefined : "primary"} onClick=${() => showView(view)}>${text}<//>`,
        )}
        ${example && html`<${Button} onClick=${() => openExample(example[0])}>Open the example “${example[1]}”<//>`}
      </div>
    <//>
  </div>`;
}
