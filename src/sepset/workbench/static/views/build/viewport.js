// Which rows of a sheet are in view. Only those are drawn, and only a window around them is fetched.
import { useLayoutEffect, useRef, useState } from "../../core/preact.js";

export const ROW = 30,
  WINDOW = 240;
const STRIDE = 80;
const TALLEST = 4e6; // Browsers cap an element's height, so beyond this the scroll bar moves faster than the rows.

export function useViewport(count, onWindow) {
  const box = useRef();
  const [{ scrolled, height, width }, setView] = useState({ scrolled: 0, height: 0, width: 0 });
  const measure = () => {
    const { scrollTop, clientHeight, clientWidth } = box.current;
    setView({ scrolled: scrollTop, height: clientHeight - ROW, width: clientWidth }); // The headings take one row.
  };
  useLayoutEffect(() => {
    const observer = new ResizeObserver(measure);
    observer.observe(box.current);
    measure();
    return () => observer.disconnect();
  }, []);
  const extent = Math.min(count * ROW, TALLEST);
  const speed = extent < TALLEST ? 1 : (count * ROW - height) / (extent - height);
  const passed = Math.round(scrolled * speed);
  const first = Math.max(Math.min(Math.floor(passed / ROW), count - 1) - 2, 0);
  const last = Math.min(Math.ceil((passed + height) / ROW) + 2, count);
  const wanted = Math.max(Math.floor(first / STRIDE) - 1, 0) * STRIDE;
  useLayoutEffect(() => void onWindow(wanted), [wanted, onWindow]);
  return {
    box,
    measure,
    extent,
    first,
    last,
    width,
    page: Math.max(Math.floor(height / ROW), 1),
    topOf: (row) => Math.max(Math.min(row * ROW - passed + scrolled, extent - ROW / 2), -ROW),
    /** Scroll to a row, and to the span from `left` to `right`, clear of the `fixed` width of the labels. */
    reveal(row, left, right, fixed) {
      const element = box.current;
      const now = element.scrollTop * speed;
      if (row * ROW < now) element.scrollTop = Math.floor((row * ROW) / speed);
      else if ((row + 1) * ROW > now + height) element.scrollTop = Math.ceil(((row + 1) * ROW - height) / speed);
      element.scrollLeft = Math.min(Math.max(element.scrollLeft, right - element.clientWidth), left - fixed);
      measure();
    },
  };
}
