// Table rows that can be chosen with the pointer or the keyboard.

import { element } from "common/dom.js";

// Returns a row that calls `onChoice` on a click or on Enter. Each of `cells` is a list of contents.
// The first `textCells` of them hold words, and are aligned to the left; the rest hold numbers.
export function choosableRow(cells, textCells, onChoice) {
  const row = element("tr", { tabIndex: 0 });
  row.append(...cells.map((content, at) => element("td", { className: at < textCells ? "text" : "" }, ...content)));
  row.addEventListener("click", onChoice);
  row.addEventListener("keydown", (press) => press.key === "Enter" && onChoice());
  return row;
}

// Scrolls `list` until a row of its table is just under the headings.
export function scrollToRow(list, index) {
  const table = list.querySelector("table");
  const row = table.tBodies[0].rows[index];
  if (row) list.scrollTop = index && table.offsetTop + row.offsetTop - table.tHead.offsetHeight;
}

// Marks one row of the table in `list`, or none, and scrolls just enough to show it.
// `scrollIntoView` would move the whole page too.
export function markRow(list, index) {
  const table = list.querySelector("table");
  const row = table.tBodies[0].rows[index];
  table.querySelector("[aria-current]")?.removeAttribute("aria-current");
  if (!row) return;
  row.setAttribute("aria-current", "true");
  const [inner, outer] = [row.getBoundingClientRect(), list.getBoundingClientRect()];
  list.scrollTop += Math.min(
    inner.top - outer.top - table.tHead.offsetHeight,
    Math.max(inner.bottom - outer.bottom, 0),
  );
}
