// The chosen recording and person: the video, the scores at its moment, and the events.

const { recordings, layouts, made } = JSON.parse(byId("data").textContent);
const video = byId("video"), photo = byId("photo"), chart = byId("chart");
const EVENTS_LISTED = 200, NO_LAYOUT = { classes: [], colours: [], units: [], parts: [] };
let chosen;  // the recording last asked for, which may still be unpacking
let view;  // the recording, its layout and people, the person, the range of time drawn, and the moment

const bytesOf = (base64) => Uint8Array.fromBase64?.(base64) ?? Uint8Array.from(atob(base64), (byte) => byte.charCodeAt(0));
const blobOf = (id, type) => new Blob([bytesOf(byId(id).textContent)], { type });
const unpacked = (id) => new Response(blobOf(id).stream().pipeThrough(new DecompressionStream("gzip")));

// The layout is described in views/packing.py.
async function unpackRecording(recording, layout) {
  const buffer = await unpacked(`scores-${recording.number}`).arrayBuffer();
  let offset = 0;
  const take = (Type, length) => new Type(buffer.slice(offset, offset += length * Type.BYTES_PER_ELEMENT));
  const { whole, people } = JSON.parse(new TextDecoder().decode(take(Uint8Array, take(Uint32Array, 1)[0])));
  for (const person of people) {
    let milliseconds = 0;
    person.times = Float64Array.from(take(Int32Array, person.samples + 1), (step) => (milliseconds += step) / 1000);
    person.box = [0, 1, 2, 3].map(() => take(Uint16Array, person.samples));
    person.scores = [...layout.classes, ...layout.units, ...layout.parts].map(() => take(Uint8Array, person.samples));
    person.events = person.events.map(([kind, name, side, onset, apex, offset, peak]) => ({ kind, name, side, onset, apex, offset, peak }));
  }
  return { people, whole };
}

function showMedia(address) {
  const isStill = view.recording.duration === null, player = isStill ? photo : video;
  for (const old of [video, photo]) {
    URL.revokeObjectURL(old.src);
    old.removeAttribute("src");
    old.hidden = old !== player;
  }
  video.load();
  byId("screen").hidden = !address;
  byId("no-media").hidden = Boolean(address) || view.recording.people === null;
  if (address) player.src = address;
}

async function showRecording(recording) {
  chosen = recording;
  const layout = layouts[recording.layout] ?? NO_LAYOUT, scores = await unpackRecording(recording, layout);
  if (chosen !== recording) return;
  const bars = [scoreBars(byId("class-bars"), layout.classes, layout.colours), scoreBars(byId("unit-bars"), layout.units),
    scoreBars(byId("part-bars"), layout.parts, layout.parts.map(() => "#6fb09c"))];
  view = { recording, layout, bars, ...scores, range: scores.whole, time: scores.whole[0] };
  byId("recording").hidden = false;
  byId("name").textContent = recording.name;
  byId("problem").textContent = recording.problem ?? (view.people.length ? "" : "No face was found.");
  byId("scores").hidden = !view.people.length;
  byId("timelines").hidden = !view.people.length || !recording.duration;
  const key = (name, background) => element("span", {}, element("span", { className: "swatch", style: `background: ${background}` }), name);
  byId("key").replaceChildren(...layout.classes.map((name, at) => key(name, layout.colours[at])),
    key("hidden", "var(--hatch)"), key("face not found", "var(--absent)"));
  byId("people").replaceChildren(...view.people.map((person) => element("button", { onclick: () => showPerson(person) },
    ...(person.picture ? [element("img", { src: person.picture, alt: "" })] : []), element("b", {}, `#${person.id}`),
    recording.duration === null ? "" : `in ${percent(person.found)} of frames`)));
  const embedded = `media-${recording.number}`;
  showMedia(byId(embedded) ? URL.createObjectURL(blobOf(embedded, byId(embedded).dataset.type)) : recording.link);
  await showPerson(view.people.reduce((most, person) => person.found > most.found ? person : most, view.people[0]));
  document.body.dataset.shown = recording.number;
}

async function showPerson(person) {
  view.person = person;
  view.people.forEach((other, at) => { byId("people").children[at].ariaPressed = other === person; });
  const kinds = [...new Set(person?.events.map((event) => event.kind))].sort();
  byId("kind").replaceChildren(new Option("all kinds", ""), ...kinds.map((kind) => new Option(kind.replace("_", " "), kind)));
  await showRange(view.range);
  showMoment(view.time);
}

async function showRange(range) {
  view.range = range;
  if (byId("timelines").hidden) return;
  const events = view.person.events.filter((event) => event.offset >= range[0] && event.onset <= range[1]);
  const listed = events.filter((event) => ["", event.kind].includes(byId("kind").value));
  byId("events").tBodies[0].replaceChildren(...listed.slice(0, EVENTS_LISTED).map(({ kind, name, side, onset, apex, offset, peak }) =>
    clickableRow([[kind === "hidden" ? `hidden: ${name}` : name, ["left", "right"].includes(side) ? ` (${side})` : ""], [clock(onset, 2)], [apex === null ? "" : clock(apex, 2)],
      [(offset - onset).toFixed(2)], [peak?.toFixed(2) ?? ""]], 1, () => seek(onset))));
  byId("event-count").textContent = listed.length > EVENTS_LISTED
    ? `the first ${EVENTS_LISTED} of ${listed.length}; zoom in for others` : `${listed.length} in this stretch`;
  byId("whole").disabled = range === view.whole;
  await plotlyLoaded();
  await drawTimelines(chart, view.layout, view.person, events, range);
  chart.removeAllListeners("plotly_relayout");
  chart.on("plotly_relayout", ({ "xaxis.range[0]": start, "xaxis.range[1]": end }) =>
    start < end && showRange([Math.max(start, view.whole[0]), Math.min(end, view.whole[1])]));
  showMoment(view.time);
}

let plotly;
const plotlyLoaded = () => plotly ??= unpacked("plotly").text().then((text) => document.body.append(element("script", { text })));
const plotWidth = () => (chart.layout?.width ?? 0) - MARGIN.l - MARGIN.r;

function showMoment(time) {
  const { person, layout, recording, range: [start, end] } = view;
  view.time = time;
  // Times are stored to the millisecond.
  const sample = person && recording.duration ? sampleAt(person.times, Math.min(time + 0.001, view.whole[1] - 0.002)) : 0;
  const isFound = person && time < view.whole[1] + 0.5 && codeAt(person, 0, sample) !== ABSENT;
  let lane = 0;
  [layout.classes, layout.units, layout.parts].forEach((names, group) => view.bars[group](!isFound ? []
    : names.map(() => codeAt(person, lane++, sample)).map((code) => code === HIDDEN ? null : code / 100)));
  byId("moment").textContent = recording.duration === null ? "Expression"
    : `${isFound ? "Expression" : "Face not found"} at ${clock(time, 2)}`;
  const size = recording.size ?? (video.hidden ? [photo.naturalWidth, photo.naturalHeight] : [video.videoWidth, video.videoHeight]);
  byId("frame").setAttribute("viewBox", `0 0 ${size.join(" ")}`);
  ["x", "y", "width", "height"].forEach((name, at) => byId("box").setAttribute(name, isFound ? person.box[at][sample] : 0));
  byId("cursor").hidden = time < start || time > end;
  byId("cursor").style.left = `${MARGIN.l + plotWidth() * (time - start) / (end - start)}px`;
}

function seek(time) {
  video.currentTime = time;
  showMoment(time);
}

// Plotly covers the page during a press, so the release is awaited on the window. A press that moves is a zoom.
chart.addEventListener("pointerdown", (press) => addEventListener("pointerup", (release) => {
  const share = (press.clientX - chart.getBoundingClientRect().left - MARGIN.l) / plotWidth(), [start, end] = view.range;
  if (Math.abs(release.clientX - press.clientX) < 8 && share >= 0 && share <= 1) seek(start + share * (end - start));
}, { once: true }), true);

function followVideo() {
  showMoment(video.currentTime);
  if (!video.paused) requestAnimationFrame(followVideo);
}

video.onplay = video.onseeking = followVideo;
video.onerror = photo.onerror = () => showMedia(null);
// A browser that knows the sound's format but not the picture's reports no error.
video.onloadedmetadata = () => video.videoWidth ? seek(view.time) : showMedia(null);
photo.onload = () => showMoment(view.time);
byId("choose").onchange = ({ target }) => target.files.length && showMedia(URL.createObjectURL(target.files[0]));
byId("whole").onclick = () => showRange(view.whole);
byId("kind").onchange = onresize = () => view && showRange(view.range);

const flagged = recordings.filter((recording) => recording.flags.length).length;
byId("totals").textContent = `${recordings.length} recording${recordings.length === 1 ? "" : "s"}, ${flagged || "none"} to look at`;
byId("made").textContent = made;
showStudy(recordings, showRecording);
