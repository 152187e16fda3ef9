// The document's table and settings. A change shows at once, and is taken back if the server refuses it.
import { useEffect, useRef, useState } from "../../core/preact.js";
import { store } from "../../core/store.js";
import { ask } from "../../core/api.js";

const WIDE = 200;
const PAUSE_MS = 700;

export function useStudy(id) {
  const [, redraw] = useState(0);
  const own = useRef({
    kept: null,
    waiting: [],
    refusal: null,
    outdated: false,
    pause: null,
    queue: Promise.resolve(),
  }).current;
  const changed = () => redraw((count) => count + 1);

  /** Ask after all earlier requests, so that answers are taken in order. Throws if refused. */
  function request(action, args = () => ({}), options = {}) {
    const turn = own.queue.then(async () => {
      if (store.get().doc?.id !== id) return; // A change must never land in a document that was opened since.
      const { readsOtherwise, ...answer } = await ask(action, args(), options);
      own.kept = { ...own.kept, ...answer };
      own.outdated = "table" in answer ? false : own.outdated || readsOtherwise;
    });
    own.queue = turn.catch(() => {});
    return turn.finally(changed);
  }

  const load = () => request("learn.study").catch((error) => ((own.refusal = { place: "study", error }), changed()));

  /** Make a request whose refusal is to show at `place`. Says whether it went through. */
  async function attempt(place, action, args) {
    const error = await request(action, args).then(
      () => null,
      (refused) => refused,
    );
    own.refusal = error && { place, error };
    changed();
    return !error;
  }

  /** `edit` gives the changes from the settings as they stand by its turn. */
  async function configure(place, edit) {
    own.waiting.push(edit);
    changed();
    const done = await attempt(place, "learn.configure", () => ({ changes: edit(own.kept.settings) }));
    own.waiting.shift();
    clearTimeout(own.pause);
    if (own.outdated && !own.waiting.length) {
      // A wide table takes a while to read again, so that waits for a pause in the clicking.
      if (own.kept.table.columns.length > WIDE) own.pause = setTimeout(load, PAUSE_MS);
      else load();
    }
    changed();
    return done;
  }

  useEffect(() => {
    load();
    addEventListener("focus", load); // Another tab may have changed it.
    return () => removeEventListener("focus", load);
  }, []);

  return {
    loaded: own.kept !== null,
    outdated: own.outdated,
    table: own.kept?.table,
    usualMissing: own.kept?.usualMissing,
    settings: own.waiting.reduce((settings, edit) => ({ ...settings, ...edit(settings) }), own.kept?.settings),
    errorAt: (place) => (own.refusal?.place === place ? own.refusal.error : null),
    set: (name) => (value) => configure(name, () => ({ [name]: value })),
    settled: () => own.queue,
    request,
    attempt,
    configure,
  };
}

const VARIABLES = new Set(["states", "bins", "numbers"]);

/** The names of the columns that become variables. */
export const variablesOf = (table) =>
  table.columns.filter((column) => VARIABLES.has(column.use)).map((column) => column.name);
