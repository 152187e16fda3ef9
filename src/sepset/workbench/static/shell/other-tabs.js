// Catching up with other tabs. It is a courtesy: the server's revision check is what keeps them from harm.
import { refresh } from "../core/api.js";
import { store } from "../core/store.js";

export function followOtherTabs() {
  const channel = new BroadcastChannel("sepset");
  let told = null;
  store.subscribe(({ doc }) => {
    if (doc && doc !== told) channel.postMessage({ id: doc.id, revision: doc.revision });
    told = doc;
  });
  channel.onmessage = ({ data }) => {
    const { doc } = store.get();
    if (doc?.id === data.id && doc.revision < data.revision) refresh();
  };
  addEventListener("focus", refresh); // A tab of another server is out of the channel's reach.
}
