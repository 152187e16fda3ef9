// Where a key takes the cursor in a sheet.

/** Return the cell that a key leads to, or null if it leads nowhere, so that Tab can leave the sheet at its ends. */
export function destination({ key, shiftKey, ctrlKey, metaKey }, { row, column }, { height, width, page }, inText) {
  const far = ctrlKey || metaKey ? Infinity : 1;
  const cell = (down, across) => ({
    row: Math.max(Math.min(row + down, height - 1), 0),
    column: Math.max(Math.min(column + across, width - 1), 0),
  });
  switch (key) {
    case "ArrowUp":
      return cell(-far, 0);
    case "ArrowDown":
      return cell(far, 0);
    case "ArrowLeft":
      return inText ? null : cell(0, -far);
    case "ArrowRight":
      return inText ? null : cell(0, far);
    case "PageUp":
      return cell(-page, 0);
    case "PageDown":
      return cell(page, 0);
    case "Home":
      return inText ? null : cell(far > 1 ? -far : 0, -Infinity);
    case "End":
      return inText ? null : cell(far > 1 ? far : 0, Infinity);
    case "Enter":
      return cell(shiftKey ? -1 : 1, 0);
    case "Tab": {
      const next = row * width + column + (shiftKey ? -1 : 1);
      return next < 0 || next >= height * width ? null : { row: Math.floor(next / width), column: next % width };
    }
    default:
      return null;
  }
}

export const blockOf = ({ row, column, anchor = { row, column } }) => ({
  top: Math.min(row, anchor.row),
  bottom: Math.max(row, anchor.row),
  left: Math.min(column, anchor.column),
  right: Math.max(column, anchor.column),
});
