// A sheet of numbers that behaves like a spreadsheet. One text box lies over the current cell and keeps the focus.
import { classes, html, useLayoutEffect, useMemo, useRef, useState } from "../../core/preact.js";
import { useStore } from "../../core/store.js";
import { copyBlock } from "./clipboard.js";
import { focusCanvas } from "./edits.js";
import { entriesOf, useEntriesVersion } from "./entries.js";
import { blockOf, destination } from "./grid-keys.js";
import { Headings, labelled, Row, widthsOf, written } from "./grid-rows.js";
import { discardRow, enterCells, holdCells, pasteCells, undoUnfinished } from "./sending.js";
import { Unfinished } from "./unfinished.js";
import { useViewport } from "./viewport.js";

const DIGITS = 9;
const REMARK = 380; // The room that a fault's message needs beside its row.

export function Grid({ facts, onWindow }) {
  const model = useStore((state) => state.doc.model);
  const sheet = useMemo(() => labelled(facts, model), [facts, model]);
  const [height, width] = [sheet.height, sheet.columns.length];
  const [wanted, setCursor] = useState({ row: 0, column: 0 });
  const [typing, setTyping] = useState(null); // {text, inText}; `inText` gives the arrow keys to the caret.
  const [pasteError, setPasteError] = useState(null);
  const [input, typedRow] = [useRef(), useRef(null)];
  useEntriesVersion();
  const { rows, outdated } = entriesOf(facts);
  const view = useViewport(height, onWindow);
  const widths = useMemo(() => widthsOf(sheet), [sheet]);
  const cursor = wanted.row < height && wanted.column < width ? wanted : { row: 0, column: 0 };
  const { row, column } = cursor;
  const block = cursor.all ? { top: 0, bottom: height - 1, left: 0, right: width - 1 } : blockOf(cursor);
  const pinned = widths.lead < view.width / 2; // Labels stay in view if they leave room for the numbers.
  const leftOf = (at) => widths.lead + at * widths.number;
  const entryOf = (at) => (rows.get(at)?.done <= facts.revision ? undefined : rows.get(at));
  const shown = written(entryOf(row)?.cells.get(column) ?? sheet.values[row - sheet.first]?.[column], DIGITS);
  useLayoutEffect(() => {
    if (!typing && document.activeElement === input.current) input.current.select();
  });

  // The strip under the sheet takes room from it, which must not hide the cursor.
  useLayoutEffect(() => void (document.activeElement === input.current && reveal(cursor)), [view.page]);
  const reveal = (cell) =>
    view.reveal(cell.row, leftOf(cell.column), leftOf(cell.column + 1), pinned ? widths.lead : 0);
  const underWay = typedRow.current === row && entryOf(row)?.fault?.column === null && entryOf(row).cells.size < width;

  const enter = (text) => {
    enterCells(facts, rows, row, [[column, text]], typedRow.current !== row);
    typedRow.current = row;
  };
  const isChanged = typing && !(typing.inText && typing.text === shown);
  const finish = () => {
    if (isChanged) enter(typing.text);
    setTyping(null);
  };
  useLayoutEffect(() => {
    if (!isChanged) return;
    const leave = () => holdCells(rows, row, [[column, typing.text]], typedRow.current !== row);
    addEventListener("pagehide", leave);
    return () => removeEventListener("pagehide", leave);
  });
  const goTo = (cell, extend) => {
    if (cell.row !== row) typedRow.current = null;
    setCursor({ ...cell, anchor: extend ? (cursor.anchor ?? { row, column }) : undefined });
    reveal(cell);
    input.current.focus({ preventScroll: true });
  };
  const editText = () => {
    setTyping({ text: typing?.text ?? shown, inText: true });
    input.current.setSelectionRange(input.current.value.length, input.current.value.length);
  };
  const onKeyDown = (event) => {
    const [key, command] = [event.key.toLowerCase(), event.ctrlKey || event.metaKey];
    const next = destination(event, cursor, { height, width, page: view.page }, typing?.inText);
    if (next) {
      finish();
      goTo(next, event.shiftKey && key !== "tab" && key !== "enter");
    } else if (key === "escape") {
      if (typing) setTyping(null);
      else if (entryOf(row)?.fault) discardRow(facts, rows, row);
      else focusCanvas();
    } else if (key === "f2") editText();
    else if (command && key === "a" && !typing) setCursor({ row, column, all: true });
    else if (command && (key === "z" || key === "y") && !typing) {
      const isTakenBack = key === "z" && !event.shiftKey && undoUnfinished(rows);
      if (!isTakenBack) view.box.current.dispatchEvent(new KeyboardEvent("keydown", event));
    } else return;
    event.preventDefault();
  };
  const onPaste = async (event) => {
    const text = event.clipboardData.getData("text/plain");
    if (typing?.inText && !/[\t\n\r]/.test(text)) return;
    event.preventDefault();
    setTyping(null);
    const { error, faulty } = await pasteCells(facts, rows, text, { row: block.top, column: block.left });
    setPasteError(error);
    if (faulty !== undefined && input.current) goTo({ row: faulty, column });
  };
  const onMouse = (event) => {
    const { dataset } = event.target.closest("[data-column]") ?? {};
    const pressed = event.type === "mousedown";
    if (!dataset || !(pressed || (event.buttons === 1 && !typing && document.activeElement === input.current))) return;
    event.preventDefault(); // The text box keeps the focus.
    finish();
    goTo({ row: Number(dataset.row), column: Number(dataset.column) }, event.shiftKey || !pressed);
  };
  // A first click in the text box only selects its number, so that typing replaces it.
  const onBoxMouse = (event) => {
    if (typing) return;
    event.preventDefault();
    goTo({ row, column });
    if (event.detail > 1) editText();
  };

  const visible = Array.from({ length: Math.max(view.last - view.first, 0) }, (_, at) => view.first + at);
  const where = sheet.labels[row - sheet.first]?.map((label, at) => `${sheet.headings[at]} ${label}`) ?? [];
  const inView = row >= view.first && row < view.last;
  const place = { top: `${view.topOf(row)}px`, left: `${leftOf(column)}px`, width: `${widths.number}px` };
  return html`<div
    class=${classes("build-grid", pinned && "pinned")} ref=${view.box} tabindex="-1" onScroll=${view.measure}
  >
      <div role="grid" aria-label="Table" aria-rowcount=${height + 1} style=${{ minWidth: `${leftOf(width)}px` }}>
        <${Headings} sheet=${sheet} widths=${widths} />
        <div class="build-rows" style=${{ height: `${view.extent}px` }} onMouseDown=${onMouse} onMouseOver=${onMouse}>
          ${visible.map(
            (at) => html`<${Row}
              key=${at} sheet=${sheet} row=${at} top=${view.topOf(at)} widths=${widths}
              entry=${entryOf(at)} block=${block} underWay=${underWay && at === row}
            />`,
          )}
          <input
            class=${classes("build-box", !inView && "away")} ref=${input} style=${place} value=${typing?.text ?? shown}
            aria-label=${[sheet.columns[column], ...where].join(", ")}
            aria-invalid=${Boolean(entryOf(row)?.fault) && !underWay}
            inputmode="decimal" autocomplete="off" spellcheck=${false}
            onInput=${({ target }) => setTyping({ ...typing, text: target.value })} onKeyDown=${onKeyDown}
            onFocus=${({ target }) => typing || target.select()} onBlur=${finish} onMouseDown=${onBoxMouse}
            onPaste=${onPaste} onCopy=${(event) => typing || copyBlock(event, facts, block)}
          />
        </div>
      </div>
    </div>
    <${Unfinished}
      facts=${facts} sheet=${sheet} rows=${rows} outdated=${outdated} row=${row} pasteError=${pasteError}
      underWay=${underWay} cramped=${view.width - leftOf(width) < REMARK}
      onDismiss=${() => setPasteError(null)} onGoTo=${(at) => goTo({ row: at, column })}
    />`;
}
