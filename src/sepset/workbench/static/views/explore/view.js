import { Canvas } from "../../canvas/canvas.js";
import { html } from "../../core/preact.js";

export default function View() {
  return html`<${Canvas} />`;
}
