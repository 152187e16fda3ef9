// Fitting a name to its node.
import { WIDTH } from "./geometry.js";

const TITLE_SIZE = 13.5; // As in 5-nodes.css.
const TITLE_ROOM = WIDTH - 22;
const TAG_ROOM = 50;
const FAR_ROOM = WIDTH - 14;
const [SMALLEST, LARGEST] = [22, 36];

const ruler = Object.assign(document.createElement("canvas").getContext("2d"), { font: "600 100px system-ui" });
const widthOf = (text) => ruler.measureText(text).width / 100;

export const needsTwoLines = (title, tag) => TITLE_SIZE * widthOf(title) > TITLE_ROOM - (tag ? TAG_ROOM : 0);

/** Let a line end after an underscore too. */
export const breakable = (title) => title.replaceAll("_", "_\u200b");

/** Return the size at which a name fills a node that is seen from afar, if possible with no word broken. */
export function farSize(text, height) {
  const widest = Math.max(...text.split(/[\s\u200b]/).map(widthOf));
  const filling = Math.sqrt((0.6 * FAR_ROOM * height) / widthOf(text));
  return Math.floor(Math.max(Math.min(FAR_ROOM / widest, filling, LARGEST), SMALLEST));
}
