// Saves a coder's answers as a labels table in CSV.

import { CANNOT_TELL } from "coding/answers.js";
import { data, element } from "common/dom.js";

// Text is quoted. If it starts like a formula it gets an apostrophe, so that a spreadsheet does not run it.
function csvCell(value) {
  if (typeof value !== "string" || value === "") return String(value);
  return `"${value.replace(/^[-+=@]/, "'$&").replaceAll('"', '""')}"`;
}

// A study table's own columns may have any names.
const csvHeading = (name) => (/^\w+$/.test(name) ? name : csvCell(name));

// A unit's two cells, presence and intensity. Both are blank if it was not coded, or could not be told.
function unitCells(answer) {
  return answer === null || answer === CANNOT_TELL ? ["", ""] : [Math.min(answer, 1), answer];
}

function labelsTable(work) {
  const units = data.units.flatMap(({ name }) => [name, `${name}_intensity`]);
  const lines = [[...Object.keys(data.frames[0].cells), "coder", ...units].map(csvHeading).join(",")];
  for (const [frame, { cells }] of data.frames.entries()) {
    const answers = work.answers(frame);
    if (answers.some((answer) => answer !== null)) {
      lines.push([...Object.values(cells), work.coder, ...answers.flatMap(unitCells)].map(csvCell).join(","));
    }
  }
  // The byte-order mark tells Excel that this is UTF-8.
  return `\ufeff${lines.join("\n")}\n`;
}

export function saveTable(work) {
  const href = URL.createObjectURL(new Blob([labelsTable(work)], { type: "text/csv" }));
  element("a", { href, download: `codes-${work.coder.replace(/[^\p{L}\p{N}]+/gu, "-")}.csv` }).click();
  work.isSaved = true;
}
