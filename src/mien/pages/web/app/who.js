// The columns of the study table that both the people and the review show: pictures, names, and leaving a row out.

import { get } from "app/server.js";
import { fileAddress, inStudy, state } from "app/study.js";
import { tables } from "app/tables.js";
import { button, sentence, showDialog } from "app/widgets.js";
import { element, setText } from "common/dom.js";

const table = tables.study;
const CANNOT_PLAY = "This browser cannot play this format. mien can still analyse it.";

// A picture is asked for only once its row comes into view.
const loaders = new WeakMap();
const watcher = new IntersectionObserver((entries) => {
  for (const { target } of entries.filter(({ isIntersecting }) => isIntersecting)) {
    watcher.unobserve(target);
    loaders.get(target)();
  }
});

function play(name) {
  const source = fileAddress(name);
  const video = element("video", { src: source, controls: true, autoplay: true });
  // What is no video may be a photo or an animated GIF.
  video.onerror = () => {
    const photo = element("img", { src: source, alt: name });
    photo.onerror = () => photo.replaceWith(element("p", { className: "message" }, CANNOT_PLAY));
    video.replaceWith(photo);
  };
  showDialog(name, [element("div", { className: "player" }, video)]);
}

function picturesOf(name, { frame, faces = [], others, problem }) {
  if (problem) return [element("span", { className: "unreadable", title: problem }, "cannot be read")];
  const open = button(element("img", { src: frame, alt: "" }), () => play(name), "frame");
  open.ariaLabel = open.title = `Play ${name}`;
  const portraits = faces.map(({ id, picture }) =>
    element("figure", {}, element("img", { src: picture, alt: `Face ${id}` }), element("figcaption", {}, String(id))),
  );
  return [open, ...portraits, ...(others ? [element("span", { className: "muted" }, `+${others}`)] : [])];
}

function pictureCell(row) {
  const holder = element("div", { className: "pictures" });
  let shown;
  function update() {
    const name = table.view.recordings[row];
    const wanted = `${name} ${state.recordings.find((one) => one.name === name)?.status}`;
    if (wanted === shown) return;
    shown = wanted;
    if (!name) return holder.replaceChildren();
    loaders.set(holder, async () => {
      const address = inStudy(`who?recording=${encodeURIComponent(name)}`);
      const who = await get(address).catch((refusal) => ({ problem: refusal.message }));
      if (shown !== wanted) return;
      holder.replaceChildren(...picturesOf(name, who));
      const cause = who.problem ? sentence(who.problem) : "";
      setText(holder.closest("tr").querySelector(".cause"), cause);
    });
    watcher.observe(holder);
  }
  return [holder, update];
}

function nameCell(row) {
  const [name, cause] = [element("div", { className: "recording" }), element("div", { className: "cause" })];
  function update() {
    const typed = table.cell(row, table.view.roles.source);
    if (name.textContent !== typed) cause.textContent = "";
    setText(name, typed);
  }
  return [element("div", {}, name, cause), update];
}

function leaveOutCell(row) {
  const box = element("input", { type: "checkbox" });
  box.onchange = () => {
    table.type(row, table.view.roles.exclude, box.checked ? "yes" : "");
    table.save();
  };
  function update() {
    if (!table.hasUnsaved) box.checked = table.view.left_out[row];
    box.ariaLabel = `Leave out ${table.cell(row, table.view.roles.source)}`;
  }
  return [box, update];
}

export const recordingColumns = [
  { heading: "who is in it", cell: pictureCell },
  { heading: "recording", cell: nameCell },
];
export const leaveOutColumn = { heading: "leave out", cell: leaveOutCell };
