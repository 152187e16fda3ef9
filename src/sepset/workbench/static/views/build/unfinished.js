// The strip under a sheet that says what has not reached the model, and offers ways to mend it.
import { counted } from "../../core/numbers.js";
import { classes, html } from "../../core/preact.js";
import { Button, Icon } from "../../parts/index.js";
import { forget } from "./entries.js";
import { written } from "./grid-rows.js";
import { discardAll, discardRow, enterCells } from "./sending.js";

const MOST_QUOTED = 12;

const Strip = ({ text, underWay, children }) =>
  html`<div class=${classes("build-strip", underWay && "under-way")} role="alert">
    <${Icon} name="warning" /><span class="grow">${text}</span>${children}
  </div>`;

export function Unfinished({ rows, outdated, row, pasteError, onDismiss, ...rest }) {
  const faulty = [...rows.keys()].filter((at) => rows.get(at).fault).sort((one, other) => one - other);
  return html`${
    pasteError &&
    html`<${Strip} text="Nothing was pasted. ${pasteError.message}">
      <${Button} kind="quiet" small icon="close" label="Dismiss" onClick=${onDismiss} />
    <//>`
  }
    ${outdated.length > 0 && html`<${Outdated} outdated=${outdated} />`}
    ${faulty.length > 0 && html`<${Mending}
      rows=${rows} faulty=${faulty} row=${faulty.includes(row) ? row : faulty[0]} ...${rest}
    />`}`;
}

function Mending({ facts, sheet, rows, faulty, row, underWay, cramped, onGoTo }) {
  const { fault } = rows.get(row);
  const { labels, first } = sheet;
  const held = [...rows.values()].filter((entry) => entry.held).length;
  const place = labels[row - first]?.length
    ? `The row “${labels[row - first].join(", ")}”`
    : labels[0]?.length
      ? `Row ${row + 1}`
      : "This";
  const others = [
    faulty.length > 1 && `${counted(faulty.length - 1, "other")} to mend`,
    held && `${counted(held, "row")} waiting`,
  ].filter(Boolean);
  const act = (work) => () => {
    work();
    onGoTo(row);
  };
  const state = underWay
    ? "Go on typing in this row, or:"
    : `${place} is not in the model yet${others.length ? ` (${others.join(", ")})` : ""}.`;
  const reason = html`<span class=${classes(!cramped && "unseen")}>${fault.message} </span>`;
  return html`<${Strip} text=${[reason, state]} underWay=${underWay}>
    ${fault.remedies.map(
      ([remedy, values]) =>
        html`<${Button} small onClick=${act(() => enterCells(facts, rows, row, values.entries()))}>${remedy}<//>`,
    )}
    ${fault.retry && html`<${Button} small onClick=${act(() => enterCells(facts, rows, row, []))}>${fault.retry}<//>`}
    ${faulty.length > 1 && html`<${Button} small onClick=${() => onGoTo(faulty.find((at) => at > row) ?? faulty[0])}>
      Next
    <//>`}
    <${Button} small onClick=${act(() => discardRow(facts, rows, row))}>Discard row<//>
    ${others.length > 0 && html`<${Button} small onClick=${act(() => discardAll(rows))}>Discard all<//>`}
  <//>`;
}

function Outdated({ outdated }) {
  const entries = outdated.flatMap((sheet) => [...sheet.rows.values()]).filter((entry) => entry.done === undefined);
  const typed = entries
    .slice(0, MOST_QUOTED)
    .flatMap((entry) => [...entry.cells.values()])
    .slice(0, MOST_QUOTED);
  return html`<${Strip}
    text="The table changed before these numbers were in it: ${typed.map((cell) => written(cell)).join("; ")}.
      Undo brings their rows back."
  >
    <${Button} small onClick=${() => forget(outdated)}>Discard them<//>
  <//>`;
}
