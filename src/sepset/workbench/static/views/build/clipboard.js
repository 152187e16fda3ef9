// Copying numbers for a spreadsheet.
import { ask } from "../../core/api.js";
import { toast } from "../../core/store.js";

/** Copy a block ({top, bottom, left, right}) or, without one, the whole sheet with its labels. */
export async function copySheet({ name, step }, block) {
  const bounds = block ? [block.top, block.bottom, block.left, block.right] : null;
  const text = ask("build.copy", { name, step, block: bounds }).then(
    (copied) => new Blob([copied], { type: "text/plain" }),
  );
  try {
    // Begun within the click, as browsers demand.
    await navigator.clipboard.write([new ClipboardItem({ "text/plain": text })]);
    toast("Copied. Paste it into a spreadsheet, and back again when you are done.");
  } catch (error) {
    toast(`Nothing was copied. ${error.message}`, "danger");
  }
}

/** Answer the browser's copy event: at once if the rows are here, else through the server. */
export function copyBlock(event, facts, block) {
  const { first, values } = facts.sheet;
  event.preventDefault();
  if (block.top < first || block.bottom >= first + values.length) return copySheet(facts, block);
  const rows = values.slice(block.top - first, block.bottom + 1 - first);
  event.clipboardData.setData(
    "text/plain",
    rows.map((row) => row.slice(block.left, block.right + 1).join("\t")).join("\n"),
  );
}
