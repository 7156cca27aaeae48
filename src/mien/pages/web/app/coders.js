// The last step: `mien code` makes a page for coders, and `mien evaluate` compares their tables with mien.

import { MeasureChoice } from "app/measures.js";
import { agreementNodes, saveAddress } from "app/outcome.js";
import { ANALYSE_FIRST, Runner } from "app/runner.js";
import { post, upload } from "app/server.js";
import { inStudy, redraw, refresh, state } from "app/study.js";
import { button, field, fileButton, sentence, whenDifferent } from "app/widgets.js";
import { byId, element, setText } from "common/dom.js";
import { counted } from "common/wording.js";

const form = byId("coding").querySelector("form");
const units = new MeasureChoice(["AU04", "AU06", "AU12"], "every action unit");
const choices = () => ({ frames: form.elements.frames.valueAsNumber, measures: units.value });
const coding = new Runner(byId("coding").querySelector(".runner"), "coding", choices);
const agreement = new Runner(byId("agreement").querySelector(".runner"), "agreement", () => ({}));
const showAgreement = whenDifferent(byId("agreement").querySelector(".outcome"), agreementNodes);
const list = element("span", { className: "line" });
let restored;

async function changeCodes(change) {
  const error = await change.then(
    () => "",
    (refusal) => refusal.message,
  );
  setText(byId("codes-error"), sentence(error));
  await refresh();
}

const showCodes = whenDifferent(list, (paths) =>
  paths.map((path) => {
    const name = path.split("/").at(-1);
    const remove = button("×", () => changeCodes(post(inStudy("codes"), { remove: path })), "quiet");
    remove.ariaLabel = remove.title = `Set ${name} aside`;
    return element("span", { className: "chip" }, name, " ", remove);
  }),
);

function update() {
  if (coding.note && coding.note.began !== restored) {
    [form.elements.frames.value, units.names] = [coding.note.choices.frames, coding.note.choices.measures ?? []];
  }
  restored = coding.note?.began;
  units.update(({ name }) => /^AU\d/.test(name));
  const isMade = Boolean(coding.outcome) && JSON.stringify(coding.note.choices) === JSON.stringify(choices());
  const words = isMade && coding.note.is_stale ? "The study has changed since the page was made." : "";
  coding.update({
    label: "Make the page for coders",
    words,
    obstacle: state.has_results ? [] : ANALYSE_FIRST,
    isMain: !isMade,
  });
  byId("coding-page").hidden = !(isMade && coding.outcome);
  if (coding.outcome)
    Object.assign(byId("coding-page").querySelector("a"), { href: saveAddress(coding.outcome.files[0]), download: "" });
  showCodes(state.codes);
  const isCurrent = Boolean(agreement.outcome) && !agreement.note.is_stale;
  const obstacle = state.codes.length ? [] : ["Add at least one coder's table."];
  agreement.update({ label: "Work out the agreement", obstacle, isMain: !isCurrent });
  showAgreement(isCurrent ? agreement.outcome : null);
}

form.className = "line";
form.prepend(field("Action units to code", units.node));
form.onchange = form.oninput = redraw;
form.onsubmit = (event) => event.preventDefault();
byId("codes").append(
  fileButton("Add coders' tables…", ".csv", (file) => changeCodes(upload(inStudy("codes"), file)), true),
  list,
);

export const coders = {
  title: "Coders",
  update,
  status: () => (state.codes.length ? counted(state.codes.length, "table") : "optional"),
};
