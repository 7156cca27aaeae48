// Which file is on the screen: one that the reviewer chose, the copy in the page, or the linked recording.

import { byId, data } from "common/dom.js";
import { clock, counted } from "common/wording.js";
import { blobOf } from "report/scores.js";
import { view, whenChanged } from "report/view.js";

// How far a file's length and aspect ratio may be from the analysed one's before it is doubted.
// Sound may outlast the pictures, and a converted copy may be timed and sized a little differently.
const SPARE_SECONDS = 1;
const SPARE_SHAPE = 0.02;
export const video = byId("video");
export const photo = byId("photo");
// Both are by recording. A file of undefined stands for the report's own copy or link.
const chosenFiles = new Map(); // the file to show
const trustedFiles = new Map(); // the last that showed well, or that the reviewer insisted on

const ownName = (recording = view.recording) => recording.name.split(/[/\\]/).at(-1).normalize();
const stem = (name) => name.normalize().replace(/\.[^.]*$/, "");
const copyId = () => `media-${view.recording.number}`;
export const isFirefox = "mozHasAudio" in video;
export const isStill = () => view.recording.duration === null;

// The size of the file on the screen; zeros until it has loaded.
export const naturalSize = () =>
  isStill() ? [photo.naturalWidth, photo.naturalHeight] : [video.videoWidth, video.videoHeight];

// Returns `track_starts` (see pages/excerpts.py) of the file on the screen, if that is the very one that was analysed.
function startsOfOriginal() {
  const file = chosenFiles.get(view.recording);
  const isTheOriginal = file ? file.name.normalize() === ownName() : !byId(copyId());
  return isTheOriginal ? view.recording.starts : null;
}

// Returns the browser's time at mien's time 0. Call it once the video has loaded, and before it is moved.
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

// Loads a URL into the video or the photo or, given none, says that there is nothing to show.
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
  byId("no-media").hidden = Boolean(address) || view.recording.people === null || view.recording.is_replaced;
  byId("replaced").hidden = Boolean(address) || !view.recording.is_replaced;
  if (address) player.src = address;
}

function showRecording() {
  const file = chosenFiles.get(view.recording) ?? (byId(copyId()) && blobOf(copyId()));
  show(file ? URL.createObjectURL(file) : view.recording.link);
}

// Yields the ways in which the file on the screen differs from the one that was analysed.
// A converted copy is welcome, so a file with another suffix may have other bytes and another resolution.
function* differences() {
  const { size, bytes, starts, is_whole: isWhole } = view.recording;
  const file = chosenFiles.get(view.recording);
  if (file && stem(file.name) !== stem(ownName())) yield `it is named ${file.name}`;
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

// Tells the reviewer what became of the files that they chose. With `onInsist`, they can overrule it.
function notify(words, onInsist) {
  byId("file-notice").hidden = !words;
  byId("file-notice").firstChild.textContent = words;
  Object.assign(byId("show-anyway"), { hidden: !onInsist, onclick: onInsist });
}

// Whether the file on the screen is one that the reviewer has just chosen in place of one that works.
function hasFallback() {
  const { recording } = view;
  const file = chosenFiles.get(recording);
  return file && file !== trustedFiles.get(recording) && (trustedFiles.has(recording) || byId(copyId()));
}

// Goes back to what worked before, and says why.
function refuseChosenFile(reason, canBeShown) {
  const file = chosenFiles.get(view.recording);
  function insist() {
    for (const files of [chosenFiles, trustedFiles]) files.set(view.recording, file);
    notify("");
    showRecording();
  }

  chosenFiles.set(view.recording, trustedFiles.get(view.recording));
  showRecording();
  notify(`${file.name} was not used: ${reason}.`, canBeShown && insist);
}

function onLoad() {
  const found = [...differences()].join("; ");
  if (!found) trustedFiles.set(view.recording, chosenFiles.get(view.recording));
  else if (hasFallback()) refuseChosenFile(found, true);
  else byId("wrong-media").textContent = `This may not be the file that was analysed: ${found}.`;
}

function onError() {
  if (hasFallback()) refuseChosenFile("this browser cannot show it", false);
  else show(null);
}

// Returns the one recording that a chosen file is of, if there is one. Its size tells apart recordings of one name.
function recordingOf(file) {
  const namesakes = data.recordings.filter((recording) => stem(ownName(recording)) === stem(file.name));
  const matches = namesakes.length > 1 ? namesakes.filter(({ bytes }) => bytes === file.size) : namesakes;
  return matches.length === 1 ? matches[0] : undefined;
}

// One file is meant for the recording on the screen. Of several, each goes to the recording that has its name.
function useFiles(files) {
  const before = chosenFiles.get(view.recording);
  const unmatched = [];
  for (const file of files) {
    const recording = files.length === 1 ? view.recording : recordingOf(file);
    if (recording) chosenFiles.set(recording, file);
    else unmatched.push(file.name);
  }
  const examples = unmatched.slice(0, 3).join(", ") + (unmatched.length > 3 ? " and others" : "");
  const rest = examples && ` No single recording matches ${examples}.`;
  notify(
    files.length > 1 ? `${files.length - unmatched.length} of ${counted(files.length, "file")} matched.${rest}` : "",
  );
  if (chosenFiles.get(view.recording) !== before) showRecording();
}

whenChanged(["recording"], () => {
  notify("");
  showRecording();
});
for (const player of [video, photo]) player.addEventListener("error", onError);
// A browser that knows the sound's format but not the picture's reports no error.
video.addEventListener("loadedmetadata", () => (video.videoWidth ? onLoad() : onError()));
photo.addEventListener("load", onLoad);
byId("browse").addEventListener("click", () => byId("choose").click());
byId("choose").addEventListener("change", ({ target }) => {
  useFiles([...target.files]);
  target.value = ""; // so that the same file can be chosen again
});
