// Which file is on the screen: one chosen by hand, the copy in the page, or the linked recording.

import { byId } from "common/dom.js";
import { clock } from "common/wording.js";
import { blobOf } from "report/scores.js";
import { view, whenChanged } from "report/view.js";

// Sound may outlast the pictures, and a copy's frames may be timed a little differently.
const SPARE_SECONDS = 1;
const SPARE_SHAPE = 0.02;
export const video = byId("video");
export const photo = byId("photo");
const chosenFiles = new Map();

const ownName = () => view.recording.name.split(/[/\\]/).at(-1).normalize();
export const isFirefox = "mozHasAudio" in video;
export const isStill = () => view.recording.duration === null;

// The size of the file on the screen; zeros until it has loaded.
export const naturalSize = () =>
  isStill() ? [photo.naturalWidth, photo.naturalHeight] : [video.videoWidth, video.videoHeight];

// The stored starts of the file on the screen, if that is the very one that was analysed.
function startsOfOriginal() {
  const file = chosenFiles.get(view.recording);
  const isTheOriginal = file ? file.name.normalize() === ownName() : !byId(`media-${view.recording.number}`);
  return isTheOriginal ? view.recording.starts : null;
}

// What the browser's clock says at mien's time 0; to be asked once the video has loaded, and before it is moved.
// Where a file's timestamps start late, Firefox counts from its first track's start, and other browsers keep them.
export function findOrigin() {
  const starts = startsOfOriginal();
  return starts ? starts.zero - (isFirefox ? starts.first : 0) : video.currentTime;
}

// Firefox misplaces reordered frames in Matroska, and the pictures of an MP4 whose tracks do not start at 0.
export function isInexact() {
  const name = chosenFiles.get(view.recording)?.name ?? (startsOfOriginal() ? ownName() : "");
  return isFirefox && (/\.mkv$/i.test(name) || (!/\.webm$/i.test(name) && startsOfOriginal()?.last > 0));
}

function show(address) {
  const player = isStill() ? photo : video;
  for (const old of [video, photo]) {
    URL.revokeObjectURL(old.src);
    old.removeAttribute("src");
    old.hidden = old !== player;
  }
  video.load();
  byId("wrong-media").textContent = "";
  byId("screen").hidden = !address;
  byId("play").disabled = !address;
  byId("no-media").hidden = Boolean(address) || view.recording.people === null;
  if (address) player.src = address;
}

function showRecording() {
  const copy = `media-${view.recording.number}`;
  const file = chosenFiles.get(view.recording) ?? (byId(copy) && blobOf(copy));
  show(file ? URL.createObjectURL(file) : view.recording.link);
}

// A converted copy is welcome, so its suffix, bytes and pixels may differ.
function* differences() {
  const { size, bytes, starts, is_whole: isWhole } = view.recording;
  const file = chosenFiles.get(view.recording);
  const stem = (text) => text.replace(/\.[^.]*$/, "");
  if (file && stem(file.name.normalize()) !== stem(ownName())) yield `it is named ${file.name}`;
  if (file?.name.normalize() === ownName() && bytes && file.size !== bytes) yield "its size in bytes differs";
  const [width, height] = naturalSize();
  if (size && Math.abs((width * size[1]) / (height * size[0]) - 1) > SPARE_SHAPE) {
    yield `it is ${width}x${height}, not ${size.join("x")}`;
  }
  if (isStill() || !Number.isFinite(video.duration)) return;
  const end = view.scores.whole[1];
  const length = video.duration;
  if (length < end - SPARE_SECONDS || (isWhole && length > end + SPARE_SECONDS + (starts?.zero ?? 0))) {
    yield `it lasts ${clock(length, 1)}, and the scores end at ${clock(end, 1)}`;
  }
}

function warnIfWrong() {
  const found = [...differences()].join("; ");
  byId("wrong-media").textContent = found && `This may not be the file that was analysed: ${found}.`;
}

whenChanged(["recording"], showRecording);
for (const player of [video, photo]) player.addEventListener("error", () => show(null));
// A browser that knows the sound's format but not the picture's reports no error.
video.addEventListener("loadedmetadata", () => (video.videoWidth ? warnIfWrong() : show(null)));
photo.addEventListener("load", warnIfWrong);
byId("browse").addEventListener("click", () => byId("choose").click());
byId("choose").addEventListener("change", ({ target }) => {
  if (!target.files.length) return;
  chosenFiles.set(view.recording, target.files[0]);
  target.value = ""; // so that the same file can be chosen again
  showRecording();
});
