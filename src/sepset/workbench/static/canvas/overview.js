// A large network from afar, painted as one picture: a thousand elements would make panning slow.
import { titleOf } from "../core/findings.js";
import { html, memo, useLayoutEffect, useRef } from "../core/preact.js";
import { arcShape, around, overlap } from "./geometry.js";

// These suit both themes.
const BOX = "#9dbcf2",
  FAINT = "#8893a538",
  ARC = "#8290a5",
  INK = "#16202f";
const TEXT_PIXELS = 11,
  LEAST_TEXT_WIDTH = 36,
  MOST_DENSITY = 1.5;

export const Overview = memo(({ graph, boxes, region, marks }) => {
  const ref = useRef();
  const area = Number.isFinite(region.width) ? region : around(boxes.values());
  const [left, top] = [area.x - area.width / 2, area.y - area.height / 2];
  useLayoutEffect(() => {
    const scale = region.zoom * Math.min(devicePixelRatio, MOST_DENSITY);
    Object.assign(ref.current, { width: Math.ceil(area.width * scale), height: Math.ceil(area.height * scale) });
    const pen = ref.current.getContext("2d");
    pen.setTransform(scale, 0, 0, scale, -left * scale, -top * scale);
    paintArcs(pen, graph, boxes, area, region.zoom);
    pen.font = `${Math.max(TEXT_PIXELS / region.zoom, 22)}px ${getComputedStyle(ref.current).fontFamily}`;
    for (const node of graph.nodes) {
      const box = boxes.get(node.name);
      if (overlap(box, area)) paintNode(pen, node, box, marks?.get(node.name)?.tone === "faint", region.zoom);
    }
  });
  const place = { left: `${left}px`, top: `${top}px`, width: `${area.width}px`, height: `${area.height}px` };
  return html`<canvas class="overview" ref=${ref} style=${place} />`;
});

function paintArcs(pen, graph, boxes, area, zoom) {
  Object.assign(pen, { strokeStyle: ARC, fillStyle: ARC, lineWidth: 0.6 / zoom });
  for (const arc of graph.arcs) {
    const [from, to] = [boxes.get(arc.from), boxes.get(arc.to)];
    if (!overlap(around([from, to]), area)) continue;
    const { line, head } = arcShape(from, to, 0, graph.kind === "field" || zoom < 0.15 ? 0 : 0.5 / zoom);
    pen.stroke(new Path2D(line));
    if (head) pen.fill(new Path2D(head));
  }
}

function paintNode(pen, node, { x, y, width, height }, faint, zoom) {
  pen.fillStyle = faint ? FAINT : BOX;
  pen.fillRect(x - width / 2, y - height / 2, width, height);
  if (width * zoom < LEAST_TEXT_WIDTH) return;
  const title = titleOf(node);
  const room = Math.floor((title.length * (width - 16)) / pen.measureText(title).width);
  Object.assign(pen, { fillStyle: faint ? ARC : INK, textAlign: "center", textBaseline: "middle" });
  pen.fillText(room < title.length ? `${title.slice(0, Math.max(room - 1, 1))}…` : title, x, y, width - 8);
}
