// Filling a column of the study table from the recordings' names, so that nobody types 500 codes.

import { tables } from "app/tables.js";
import { field, option, showDialog } from "app/widgets.js";
import { element } from "common/dom.js";
import { counted } from "common/wording.js";

const table = tables.study;
const EXAMPLES = 3;
const MOST_PARTS = 6;

// Returns the ways to get a value from each name: each word of the file's name, the whole of it, and each folder.
function waysFor(names) {
  const paths = names.map((name) => name.replace(/^\.\/|\.\w+$/g, "").split(/[/\\]/));
  const stems = paths.map((steps) => steps.pop());
  const each = (lists) => Array.from({ length: MOST_PARTS }, (_, at) => lists.map((words) => words[at] ?? ""));
  const wordsBetween = (marks) => each(stems.map((stem) => stem.split(marks)));
  const all = [...each(paths), ...wordsBetween(/[_ ]+/), stems, ...wordsBetween(/[_ .-]+/)];
  const useful = all.filter((values) => values.filter(Boolean).length > names.length / 2);
  // Of ways that look alike in the dialog, the first is kept.
  const looks = useful.map((values) => describe(values).join());
  return useful.filter((_, at) => looks.indexOf(looks[at]) === at);
}

function describe(values) {
  const different = [...new Set(values)].filter(Boolean);
  const more = different.length > EXAMPLES ? ", …" : "";
  return [`${different.slice(0, EXAMPLES).join(", ")}${more} `, `(${different.length} different)`];
}

// Asks how to fill a column in these rows, and fills it.
export function askToFill(rows) {
  const { source, participant } = table.view.roles;
  const column = element("select", {}, ...[participant, ...table.ownColumns].map((name) => option(name)));
  const ways = waysFor(rows.map((row) => table.cell(row, source)));
  const radios = [...ways, null].map((_, at) => element("input", { type: "radio", name: "way", checked: !at }));
  const text = element("input", { ariaLabel: "The text for every row" });
  text.oninput = () => radios.at(-1).click();
  const choices = ways
    .map(describe)
    .map(([examples, count], at) =>
      element("label", {}, radios[at], ` ${examples}`, element("span", { className: "muted" }, count)),
    );
  const same = element("label", {}, radios.at(-1), " the same in every row: ", text);
  const hint = `This fills the ${counted(rows.length, "row")} in the list. To fill only some, search for them first.`;
  const children = [
    field("Column", column),
    element("fieldset", {}, element("legend", {}, "With this part of each file's name"), ...choices, same),
    element("p", { className: "muted" }, hint),
  ];
  showDialog("Fill a column", children, "Fill", () => {
    const values = ways[radios.findIndex((radio) => radio.checked)];
    return table.fill(rows.map((row, at) => ({ row, column: column.value, value: values?.[at] ?? text.value })));
  });
}
