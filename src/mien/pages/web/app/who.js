// The columns of the study table that both the people and the review show: pictures, names, and leaving a row out.

import { textColumn } from "app/grid.js";
import { get } from "app/server.js";
import { fileAddress, inStudy, redraw, state } from "app/study.js";
import { tables } from "app/tables.js";
import { button, showDialog } from "app/widgets.js";
import { element, setText } from "common/dom.js";

const table = tables.study;
const CANNOT_PLAY = "This browser cannot play this format. mien can still analyse it.";
const causes = new Map(); // why a recording cannot be read, by its name

// A picture is asked for only while its row is in view. A browser has few connections, and saving must always get one.
const PICTURES_AT_ONCE = 2;
const loaders = new WeakMap();
const waiting = new Set();
let loading = 0;
const watcher = new IntersectionObserver((entries) => {
  for (const { target, isIntersecting } of entries) {
    if (isIntersecting) waiting.add(target);
    else waiting.delete(target);
  }
  loadPictures();
});

function loadPictures() {
  for (const holder of [...waiting].slice(0, PICTURES_AT_ONCE - loading)) {
    waiting.delete(holder);
    watcher.unobserve(holder);
    loading++;
    loaders
      .get(holder)()
      .finally(() => {
        loading--;
        loadPictures();
      });
  }
}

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
  if (problem) return [element("span", { className: "unreadable" }, "cannot be read")];
  const open = button(element("img", { src: frame, alt: "" }), () => play(name), "frame");
  open.ariaLabel = open.title = `Play ${name}`;
  const isAlone = faces.length + others === 1;
  const portraits = faces.map(({ id, picture }) =>
    element(
      "figure",
      {},
      element("img", { src: picture, alt: `Face ${id}` }),
      element("figcaption", { hidden: isAlone }, String(id)),
    ),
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
      if (causes.get(name) === who.problem) return;
      causes.set(name, who.problem);
      redraw();
    });
    watcher.observe(holder);
  }
  return [holder, update];
}

function nameCell(row) {
  const name = element("div", { className: "recording" });
  return [name, () => setText(name, table.cell(row, table.view.roles.source))];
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
  { heading: "who is in it", cell: pictureCell, problem: (row) => causes.get(table.view.recordings[row]) },
  { heading: "recording", cell: nameCell },
];
export const faceColumn = (heading = "face, if several") => ({
  ...textColumn(table, table.view.roles.face, heading),
  isNarrow: true,
});
export const leaveOutColumn = { heading: "leave out", cell: leaveOutCell };
