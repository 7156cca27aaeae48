// One person's scores over time, drawn by Plotly. Only the stretch in view is handed to it, a value for each pixel.

// Scores are stored as hundredths, with two codes above them.
const HIDDEN = 254, ABSENT = 255;
const MARGIN = { l: 172, r: 16, t: 8, b: 28 }, LANE_PIXELS = 19, STACK_PIXELS = 130, GAP_PIXELS = 14;
const escaped = (text) => text.replace(/[&<>]/g, (character) => `&#${character.charCodeAt(0)};`);

// The last sample that starts at or before `time`; -1 if there is none.
function sampleAt(times, time) {
  let low = -1, high = times.length - 1;
  while (low < high) {
    const middle = (low + high + 1) >> 1;
    if (times[middle] <= time) low = middle; else high = middle - 1;
  }
  return low;
}

const codeAt = (person, lane, sample) => person.scores[lane][sample] ?? ABSENT;

// For each of the `spans` of samples: the mean of what was seen, and the shares that were seen and absent.
function resample(person, lane, spans) {
  return spans.map(([first, last]) => {
    let sum = 0, seen = 0, absent = 0;
    for (let sample = first; sample <= last; sample++) {
      const code = codeAt(person, lane, sample);
      if (code === ABSENT) absent++;
      else if (code !== HIDDEN) { sum += code; seen++; }
    }
    const count = last - first + 1;
    return { mean: sum / seen / 100, seen: seen / count, absent: absent / count };
  });
}

// Events as one broken line. Those that start within a pixel of the last one's end in their lane are joined to it.
function eventTrace(events, laneOf, step, style) {
  const x = [], y = [], ends = new Map();
  for (const event of events) {
    const lane = laneOf(event), end = Math.max(event.offset, event.onset + 1.5 * step), at = ends.get(lane);
    if (at !== undefined && event.onset - x[at] < step / 2) { x[at] = Math.max(x[at], end); continue; }
    ends.set(lane, x.push(event.onset, end, null) - 2);
    y.push(lane, lane, null);
  }
  return { type: "scatter", mode: "lines", x, y, hoverinfo: "skip", ...style };
}

function drawTimelines(chart, { classes, colours, units, parts }, person, events, [start, end]) {
  const count = Math.max(chart.clientWidth - MARGIN.l - MARGIN.r, 100), step = (end - start) / count;
  const x = Array.from({ length: count }, (_, at) => start + (at + 0.5) * step);
  const spans = x.map((time) => [-0.499, 0.499].map((side) => sampleAt(person.times, time + side * step)));
  const lanes = person.scores.map((_, lane) => resample(person, lane, spans));

  // The stack is as high as the share that was seen, so the hatched ground shows for the rest.
  const stack = classes.map((_, lane) => ({
    type: "scatter", mode: "none", stackgroup: "classes", x: x.with(0, start).with(-1, end), fillcolor: colours[lane],
    y: lanes[lane].map(({ mean, seen }, at) => seen && seen * mean / classes.reduce((sum, _, other) => sum + lanes[other][at].mean, 0)),
    hoverinfo: "skip",
  }));
  const heatmap = (first, names, yaxis, colorscale, isShown) => ({
    type: "heatmap", x, yaxis, zmin: 0, zmax: 1, colorscale, showscale: false, hoverongaps: false,
    z: names.map((_, lane) => lanes[first + lane].map((cell) => isShown(cell) ? cell.mean : null)),
    hovertemplate: "%{z:.2f} at %{x:.2f} s<extra></extra>",
  });
  // The parts' lanes ask for more, so that a brief cover still shows in a long recording.
  const seenFor = (share) => ({ seen, absent }) => seen > share * (1 - absent);
  const named = (kind) => events.filter((event) => event.kind === kind);
  const traces = [
    ...stack,
    ...classes.map((name, at) => eventTrace(named("expression").filter((event) => event.name === name), () => 0, step,
      { yaxis: "y2", line: { width: 12, color: colours[at] } })),
    eventTrace(events.filter((event) => ["blink", "wink", "closure"].includes(event.kind)), () => 1, step,
      { yaxis: "y2", line: { width: 12, color: "#1c2128" } }),
    heatmap(classes.length + units.length, parts, "y3", [[0.0, "#fff"], [0.5, "#fff"], [1, "#bcdcd2"]], seenFor(0.9)),
    heatmap(classes.length, units, "y4", [[0, "#fff"], [0.25, "#e9f1fb"], [0.5, "#a3c6ef"], [1, "#2f7fdc"]], seenFor(0.5)),
    eventTrace(named("action_unit"), (event) => units.indexOf(event.name) + 0.36, step,
      { yaxis: "y4", line: { width: 3, color: "#0b2547" } }),
  ];

  const heights = [STACK_PIXELS, 2 * LANE_PIXELS, parts.length * LANE_PIXELS, Math.max(units.length, 1) * LANE_PIXELS];
  const height = heights.reduce((sum, pixels) => sum + pixels + GAP_PIXELS, -GAP_PIXELS);
  let top = height;
  const domains = heights.map((pixels) => {
    top -= pixels + GAP_PIXELS;
    return [Math.max(top + GAP_PIXELS, 0) / height, (top + GAP_PIXELS + pixels) / height];
  });
  const axis = { fixedrange: true, showgrid: false, zeroline: false, ticks: "", ticklabelstandoff: 6 };
  const laneAxis = (names, domain) => ({
    ...axis, domain, range: [names.length - 0.5, -0.5], tickvals: names.map((_, at) => at), ticktext: names.map(escaped),
    minor: { tickvals: names.map((_, at) => at + 0.5), showgrid: true, gridcolor: "#eceff3" },
  });
  const gaps = lanes[0].map(({ absent }, at) => absent > 0.5 ? `M${x[at] - step / 2},0H${x[at] + step / 2}V1H${x[at] - step / 2}Z` : "");
  const tick = [0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 1800, 3600, 36000]
    .find((seconds) => seconds >= 75 * step);
  const tickvals = Array.from({ length: 30 }, (_, at) => (Math.ceil(start / tick) + at) * tick);
  return Plotly.react(chart, traces, {
    height: height + MARGIN.t + MARGIN.b, width: chart.clientWidth, margin: { ...MARGIN, autoexpand: false },
    showlegend: false, plot_bgcolor: "#eee", font: { family: "system-ui, sans-serif", size: 12, color: "#1c2128" },
    xaxis: {
      range: [start, end], anchor: "y4", showgrid: false, zeroline: false, ticks: "outside", tickvals,
      ticktext: tickvals.map((time) => clock(time, tick < 0.1 ? 2 : tick < 1 ? 1 : 0)),
    },
    yaxis: { ...axis, domain: domains[0], range: [0, 1], tickvals: [0.5], ticktext: ["expression"] },
    yaxis2: laneAxis(["expression events", "blinks and closures"], domains[1]),
    yaxis3: laneAxis(parts.map((part) => `${part} in view`), domains[2]),
    yaxis4: laneAxis(units, domains[3]),
    shapes: [
      { type: "rect", layer: "below", xref: "paper", yref: "y2 domain", x0: 0, x1: 1, y0: 0, y1: 1, fillcolor: "#f5f6f8", line: { width: 0 } },
      { type: "path", yref: "paper", path: gaps.join(""), fillcolor: "#fbe3c4", line: { width: 0 }, visible: gaps.some(Boolean) },
    ],
  }, { displayModeBar: false, doubleClick: false, showTips: false, showAxisDragHandles: false });
}
