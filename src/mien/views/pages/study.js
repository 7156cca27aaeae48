// The sortable table of recordings.

const ROWS_AT_ONCE = 200;
const percent = (share) => `${Math.round(100 * share)}%`;

function clock(seconds, decimals = 0) {
  const rounded = Math.abs(Number(seconds.toFixed(decimals))), sign = seconds < 0 && rounded ? "-" : "";
  return `${sign}${Math.floor(rounded / 60)}:${(rounded % 60).toFixed(decimals).padStart(decimals ? decimals + 3 : 2, "0")}`;
}

const flagsOf = (recording) => recording.flags.map(([text, isGrave]) =>
  element("span", { className: isGrave ? "flag grave" : "flag" }, text));

// A heading, the field that sorts it, and what its cell shows.
const COLUMNS = [
  ["recording", "name", (name) => [name]],
  ["needs a look", "concern", (_, recording) => flagsOf(recording)],
  ["length", "duration", (seconds) => [clock(seconds)]],
  ["people", "people", (count) => [count]],
  ["face lost", "lost", (share) => [percent(share)]],
  ["mouth hidden", "mouth", (share) => [percent(share)]],
  ["eyes hidden", "eyes", (share) => [percent(share)]],
  ["face width", "width", (pixels) => [`${Math.round(pixels)} px`]],
];

function clickableRow(cells, textCells, onChoice) {
  const row = element("tr", { tabIndex: 0, onclick: onChoice, onkeydown: (event) => event.key === "Enter" && onChoice() });
  row.append(...cells.map((content, at) => element("td", { className: at < textCells ? "text" : "" }, ...content)));
  return row;
}

function showStudy(recordings, onChoice) {
  const table = byId("study"), byName = new Intl.Collator(undefined, { numeric: true });
  let chosen, sortedBy, direction, limit = ROWS_AT_ONCE;

  function choose(recording) {
    chosen = recording;
    [...table.tBodies[0].rows].forEach((row, at) => { row.ariaCurrent = recordings[at] === chosen; });
    return onChoice(recording);
  }

  function fill() {
    table.tBodies[0].replaceChildren(...recordings.slice(0, limit).map((recording) => {
      const cells = COLUMNS.map(([, field, show]) => recording[field] === null ? [] : show(recording[field], recording));
      return Object.assign(clickableRow(cells, 2, () => choose(recording)), { ariaCurrent: recording === chosen });
    }));
    byId("more").hidden = limit >= recordings.length;
  }

  function sort(column) {
    const field = COLUMNS[column][1];
    direction = column === sortedBy ? -direction : field === "name" ? 1 : -1;
    sortedBy = column;
    recordings.sort(({ [field]: one }, { [field]: other }) => (one === null) - (other === null)
      || direction * (field === "name" ? byName.compare(one, other) : one - other));
    [...table.tHead.rows[0].cells].forEach((cell, at) => {
      cell.ariaSort = at !== column ? "none" : direction > 0 ? "ascending" : "descending";
    });
    fill();
  }

  table.tHead.rows[0].append(...COLUMNS.map(([heading], at) =>
    element("th", { className: at < 2 ? "text" : "" }, element("button", { onclick: () => sort(at) }, heading))));
  byId("more").onclick = () => { limit += 5 * ROWS_AT_ONCE; fill(); };
  sort(0);
  sort(1);
  return choose(recordings.find((recording) => recording.people) ?? recordings[0]);
}
