import { html } from "../core/preact.js";

// Strokes on a grid of 16 by 16.
const PATHS = {
  check: "M3 8.5l3.2 3.2L13 4.8",
  close: "M4 4l8 8M12 4l-8 8",
  down: "M4 6l4 4 4-4",
  download: "M8 2v8M4.8 7L8 10.2 11.2 7M2.5 11v2.5h11V11",
  fit: "M2 6V2h4M10 2h4v4M14 10v4h-4M6 14H2v-4",
  folder: "M1.8 3.5h4.4l1.5 1.8h6.5v7.7H1.8z",
  help: "M8 1.5a6.5 6.5 0 100 13 6.5 6.5 0 000-13zM6.2 6.2a1.9 1.9 0 113 1.5c-.8.5-1.2.8-1.2 1.6M8 11.4v.1",
  layout: "M6 2h4v3.5H6zM1.5 10.5h4V14h-4zM10.5 10.5h4V14h-4zM8 5.5V8M3.5 10.5V8h9v2.5",
  minus: "M3 8h10",
  moon: "M13.5 9.5A6 6 0 016.5 2.5a6 6 0 107 7z",
  play: "M5 3l8 5-8 5z",
  plus: "M8 3v10M3 8h10",
  redo: "M10.5 3l3 3-3 3M13.5 6H6a3.5 3.5 0 000 7h3",
  right: "M6 4l4 4-4 4",
  search: "M7 2.5a4.5 4.5 0 100 9 4.5 4.5 0 000-9zM10.4 10.4L14 14",
  stop: "M4 4h8v8H4z",
  sun: "M8 5a3 3 0 100 6 3 3 0 000-6zM8 1v1.5M8 13.5V15M1 8h1.5M13.5 8H15M3 3l1 1M12 12l1 1M3 13l1-1M12 4l1-1",
  table: "M2 3h12v10H2zM2 6.5h12M2 9.8h12M6 3v10",
  trash: "M2.5 4h11M6 4V2.2h4V4M4 4l.7 9.8h6.6L12 4M6.7 6.8v4.4M9.3 6.8v4.4",
  undo: "M5.5 3l-3 3 3 3M2.5 6H10a3.5 3.5 0 010 7H7",
  up: "M4 10l4-4 4 4",
  upload: "M8 10.5v-8M4.8 5.5L8 2.3l3.2 3.2M2.5 11v2.5h11V11",
  warning: "M8 2l6.5 11.5h-13zM8 6.5v3.2M8 11.6v.1",
};

export const Icon = ({ name }) =>
  html`<svg class="icon" viewBox="0 0 16 16" aria-hidden="true"><path d=${PATHS[name]} /></svg>`;
