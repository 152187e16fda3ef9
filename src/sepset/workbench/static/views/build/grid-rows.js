// Drawing the headings and rows of a sheet.
import { stateTitle, titleOf } from "../../core/findings.js";
import { classes, html } from "../../core/preact.js";
import { Icon } from "../../parts/index.js";

const PADDING = 26,
  MOST_MEASURED = 200;
const ruler = document.createElement("canvas").getContext("2d");

/** Write a number in about `digits` digits. A large amount keeps its units, and a chance near 1 never reads as 1. */
export function written(value, digits = 12) {
  if (typeof value !== "number") return value ?? "";
  const short = Math.abs(value) >= 1000 ? Number(value.toPrecision(12)) : Number(value.toPrecision(digits));
  return String(short === 1 ? Number(value.toPrecision(15)) : short);
}

/** Return a sheet that calls nodes and states by their labels, as the network does. */
export function labelled({ name, kind, sheet }, { byName }) {
  const node = (text) => (byName.has(text) ? titleOf(byName.get(text)) : text);
  const state = (owner, text) => (byName.has(owner) ? stateTitle(byName.get(owner), text) : text);
  const byCause = kind.startsWith("noisy") || kind === "weighted-sum";
  const row = (labels) =>
    labels.map((text, at) => (!byCause ? state(sheet.headings[at], text) : at ? state(labels[0], text) : node(text)));
  return {
    ...sheet,
    headings: byCause ? sheet.headings : sheet.headings.map(node),
    columns: sheet.columns.map((text) => state(name, text)),
    axes: byCause ? [] : sheet.axes.map((labels, at) => labels.map((text) => state(sheet.headings[at], text))),
    labels: sheet.labels.map(row),
  };
}

/** Return the widths of the label columns and of one column of numbers, in pixels. */
export function widthsOf({ headings, axes, columns, labels }) {
  ruler.font = `600 13px ${getComputedStyle(document.body).fontFamily}`;
  const fitting = (texts, least, most) =>
    Math.ceil(
      Math.min(
        Math.max(least, ...texts.slice(0, MOST_MEASURED).map((text) => ruler.measureText(text).width + PADDING)),
        most,
      ),
    );
  const under = (at) => (axes.length === headings.length ? axes[at] : labels.map((row) => row[at]));
  const own = headings.map((heading, at) => fitting([heading, ...under(at)], headings.length > 5 ? 56 : 96, 190));
  return { labels: own, lead: own.reduce((sum, width) => sum + width, 0), number: fitting(columns, 112, 200) };
}

const sized = (width) => ({ width: `${width}px` });

export const Headings = ({ sheet, widths }) =>
  html`<div class="build-row build-headings" role="row" aria-rowindex="1">
    <div class="build-labels">
      ${sheet.headings.map((text, at) => html`<div
        class="clip" role="columnheader" title=${text} style=${sized(widths.labels[at])}
      >
        ${text}
      </div>`)}
    </div>
    ${sheet.columns.map((text) => html`<div
      class="build-cell clip" role="columnheader" title=${text} style=${sized(widths.number)}
    >
      ${text}
    </div>`)}
  </div>`;

export function Row({ sheet, row, top, widths, entry, block, underWay }) {
  const [labels, values, above] = [
    sheet.labels[row - sheet.first],
    sheet.values[row - sheet.first],
    sheet.labels[row - sheet.first - 1],
  ];
  const isShare = sheet.rule === "distribution" || sheet.rule === "probability";
  const repeats = (at) => above && labels.slice(0, at + 1).every((label, each) => label === above[each]);
  const fault = entry?.fault;
  const cell = (column) => {
    const [typed, value] = [entry?.cells.get(column), values?.[column]];
    const chosen = row >= block.top && row <= block.bottom && column >= block.left && column <= block.right;
    const style = {
      ...sized(widths.number),
      "--share": isShare && typed === undefined && value ? `${100 * value}%` : "0%",
    };
    return html`<div
      class=${classes("build-cell clip", typed !== undefined && "typed",
        fault?.column === column && "wrong", value === 0 && "zero")}
      role="gridcell" aria-selected=${chosen} data-row=${row} data-column=${column} style=${style}
    >${written(typed ?? value, 6)}</div>`;
  };
  const opensGroup = sheet.headings.length > 1 && above && !repeats(sheet.headings.length - 2);
  return html`<div
    class=${classes("build-row", fault && "faulty", underWay && "under-way",
      entry?.held && "held", opensGroup && "opens")}
    role="row" aria-rowindex=${row + 2} style=${{ top: `${top}px` }}
  >
    <div class="build-labels">
      ${widths.labels.map(
        (width, at) =>
          html`<div
            class=${classes("clip", labels && repeats(at) && "repeated")} role="rowheader" title=${labels?.[at]}
            style=${sized(width)}
          >
            ${labels?.[at]}
          </div>`,
      )}
    </div>
    ${sheet.columns.map((_, column) => cell(column))}
    ${fault && html`<div class="build-remark" role="gridcell">
      <${Icon} name="warning" /><span title=${fault.message}>${fault.message}</span>
    </div>`}
    ${entry?.held && html`<div class="build-remark muted" role="gridcell">waiting</div>`}
  </div>`;
}
