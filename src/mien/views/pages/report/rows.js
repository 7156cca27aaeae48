// Table rows that can be chosen with the pointer or the keyboard.

import { element } from "common/dom.js";

// The first `textCells` of the `cells`, each a list of contents, hold words; the rest hold figures.
export function choosableRow(cells, textCells, onChoice) {
  const row = element("tr", { tabIndex: 0 });
  row.append(...cells.map((content, at) => element("td", { className: at < textCells ? "text" : "" }, ...content)));
  row.addEventListener("click", onChoice);
  row.addEventListener("keydown", (press) => press.key === "Enter" && onChoice());
  return row;
}

// Marks one row of a table, or none, and scrolls `list` to it. `scrollIntoView` would move the page too.
export function markRow(list, place) {
  const table = list.querySelector("table");
  const row = table.tBodies[0].rows[place];
  table.querySelector("[aria-current]")?.removeAttribute("aria-current");
  if (!row) return;
  row.setAttribute("aria-current", "true");
  const [inner, outer] = [row.getBoundingClientRect(), list.getBoundingClientRect()];
  list.scrollTop += Math.min(
    inner.top - outer.top - table.tHead.offsetHeight,
    Math.max(inner.bottom - outer.bottom, 0),
  );
}
