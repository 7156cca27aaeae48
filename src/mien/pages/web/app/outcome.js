// Showing what a step made: its sentence, its figure, its table, and buttons that save each file.

import { fileAddress } from "app/study.js";
import { copyButton, line } from "app/widgets.js";
import { element } from "common/dom.js";

const FORMATS = { xlsx: "Excel workbook", csv: "CSV", png: "PNG", pdf: "PDF", svg: "SVG" };
const suffixOf = (file) => file.split(".").at(-1);

export const saveAddress = (file) => `${fileAddress(file)}?save`;

function saveButtons(words, files) {
  const links = files.map((file) =>
    element("a", { className: "button", href: saveAddress(file), download: "" }, FORMATS[suffixOf(file)]),
  );
  return links.length ? [element("span", { className: "muted" }, words), ...links] : [];
}

// Text for a paper, with buttons that copy it and save it.
export function paragraphToCite(heading, text, fileName) {
  const href = `data:text/plain;charset=utf-8,${encodeURIComponent(`${text}\n`)}`;
  const save = element("a", { className: "button", href, download: fileName }, "Save as text");
  const title = line(
    element("h2", {}, heading),
    copyButton(() => text, heading.toLowerCase()),
    save,
  );
  return element("div", { className: "citation" }, title, element("p", {}, text));
}

// Long decimals are rounded on the page. The files hold every digit.
function shortened(cell) {
  if (!/^-?\d+\.\d{4,}$|^-?[\d.]+e-\d+$/.test(cell)) return cell;
  return Math.abs(cell) < 0.001 ? Number(cell).toPrecision(2) : Number(cell).toFixed(3);
}

function preview({ header, rows, is_whole }) {
  const row = (tag, cells) => element("tr", {}, ...cells.map((cell) => element(tag, {}, shortened(cell))));
  const body = element("tbody", {}, ...rows.map((cells) => row("td", cells)));
  const table = element("table", {}, element("thead", {}, row("th", header)), body);
  const words = `${is_whole ? "" : "This is only the start of the table. "}An empty cell is something that could not be seen or worked out.`;
  return [
    element("h2", {}, "The table"),
    element("div", { className: "preview", tabIndex: 0, role: "group", ariaLabel: "The table" }, table),
    element("p", { className: "muted" }, words),
  ];
}

export function agreementNodes(outcome) {
  if (!outcome) return [];
  const [, picture] = outcome.files;
  const heading = "Where mien and the coders disagree most";
  const faces = () =>
    element("img", { className: "plot", src: `${fileAddress(picture)}?${outcome.began}`, alt: heading });
  return [
    ...(outcome.methods ? [paragraphToCite("For your methods section", outcome.methods, "agreement.txt")] : []),
    ...preview(outcome),
    ...(picture ? [element("h2", {}, heading), faces()] : []),
  ];
}

export function outcomeNodes(outcome) {
  if (!outcome) return [];
  const { files, began, sentence, methods } = outcome;
  const filesOf = (...suffixes) => suffixes.flatMap((suffix) => files.filter((file) => suffixOf(file) === suffix));
  const figure = (file) =>
    element("img", {
      className: "plot",
      src: `${fileAddress(file)}?${began}`,
      alt: "The figure. The table below has its values.",
    });
  return [
    line(
      ...saveButtons("Save the table:", filesOf("xlsx", "csv")),
      ...saveButtons("Save the figure:", filesOf("png", "pdf", "svg")),
    ),
    ...filesOf("png").map(figure),
    ...(sentence ? [paragraphToCite("For your results section", sentence, "result.txt")] : []),
    ...(outcome.header ? preview(outcome) : []),
    ...(methods ? [paragraphToCite("For your methods section", methods, "methods.txt")] : []),
  ];
}
