const { source, classes, colours, units, parts } = JSON.parse(byId("data").textContent);
const canvas = byId("picture"), panels = [];
byId("source").textContent = source;

function addPanel() {
  const title = element("h2"), groups = [element("div"), element("div"), element("div")];
  const heading = (text) => element("h3", {}, text);
  const panel = element("section", {}, title, heading("Action units"), groups[0],
    heading("Expression"), groups[1], heading("In view"), groups[2]);
  byId("people").append(panel);
  const shows = [scoreBars(groups[0], units), scoreBars(groups[1], classes, colours), scoreBars(groups[2], parts)];
  panels.push((face) => {
    panel.hidden = !face && panel !== byId("people").firstChild;
    title.textContent = face ? `#${face.id} ${face.expression ?? "too little seen"}` : "no face";
    [face?.units, face?.classes, face?.parts].forEach((scores, at) => shows[at](scores ?? []));
  });
}

// Each frame is asked for once the last is drawn, so a slow browser skips frames and never falls behind.
async function watch() {
  let shown = [], count = 0;
  for (;;) {
    const response = await fetch(`frame?after=${count}`);
    if (response.status !== 200) return;
    const frame = JSON.parse(response.headers.get("Mien-Frame"));
    const bitmap = await createImageBitmap(await response.blob());
    if (canvas.width !== bitmap.width || canvas.height !== bitmap.height) {
      [canvas.width, canvas.height] = [bitmap.width, bitmap.height];
    }
    canvas.getContext("bitmaprenderer").transferFromImageBitmap(bitmap);
    while (panels.length < Math.max(frame.faces.length, 1)) addPanel();
    panels.forEach((show, at) => show(frame.faces[at]));

    const now = Date.now(), delay = now - 1000 * frame.arrived;
    shown = [...shown.filter((time) => time > now - 1000), now];
    byId("status").textContent = `${frame.time.toFixed(1)} s · ${shown.length} frames a second · ${delay.toFixed(0)} ms behind`;
    dispatchEvent(new CustomEvent("frame", { detail: { ...frame, delay } }));
    count = frame.count;
  }
}

// A request fails when mien has stopped.
watch().catch(console.info).finally(() => { byId("status").textContent = "ended"; });
