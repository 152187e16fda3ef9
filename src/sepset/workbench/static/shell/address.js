// The address names the document and the view, so that a reload, a bookmark and the Back button all work.
import { ask, openDocument, showView } from "../core/api.js";
import { store, toast } from "../core/store.js";

export function followAddress() {
  let following = 0;
  const follow = async () => {
    following++;
    store.set({ opening: true });
    const [first, view] = location.hash.slice(1).split("/");
    try {
      const id = first === "start" ? null : first || (await ask("documents.launched_with"));
      id && id === store.get().doc?.id ? showView(view) : await openDocument(id, view);
    } catch (error) {
      toast(error.message, "danger");
    }
    store.set({ opening: false });
    following--;
    history.replaceState(null, "", hashOf(store.get()));
  };
  store.subscribe((state) => {
    if (!following && !state.opening && location.hash !== hashOf(state)) history.pushState(null, "", hashOf(state));
    const title = state.doc ? `${state.doc.title} · sepset` : "sepset";
    if (document.title !== title) document.title = title;
  });
  addEventListener("popstate", follow);
  follow();
}

const hashOf = ({ doc, view }) => (doc ? `#${doc.id}/${view}` : "#start");
