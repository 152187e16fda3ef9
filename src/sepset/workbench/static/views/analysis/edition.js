// What a view keeps beside the model has no revision, so the page counts its changes itself.
import { useEffect, useState } from "../../core/preact.js";

/** Return a number to put among a question's arguments, and a function that raises it so as to ask again. */
export function useEdition() {
  const [edition, setEdition] = useState(0);
  const raise = () => setEdition((count) => count + 1);
  useEffect(() => {
    addEventListener("focus", raise); // Another tab may have changed it.
    return () => removeEventListener("focus", raise);
  }, []);
  return [edition, raise];
}
