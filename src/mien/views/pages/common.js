"use strict";

const byId = (id) => document.getElementById(id);

// Strings become text nodes, so a file's or a class's name is never read as markup.
function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

// Fills `parent` with a bar for each name. Gives a function that shows scores from 0 to 1, where null is hidden.
function scoreBars(parent, names, colours = []) {
  const bars = names.map((name, at) => {
    const fill = element("div"), figure = element("span"), track = element("div", { className: "track" }, fill);
    fill.style.background = colours[at] ?? "var(--accent)";
    const row = element("div", { className: "bar" }, element("span", { title: name }, name), track, figure);
    return { row, track, fill, figure };
  });
  parent.replaceChildren(...bars.map((bar) => bar.row));
  return (scores) => bars.forEach(({ row, track, fill, figure }, at) => {
    const score = scores[at];
    row.classList.toggle("active", score >= 0.5);
    track.classList.toggle("hatched", score === null);
    fill.style.transform = `scaleX(${score ?? 0})`;
    figure.textContent = score === null ? "hidden" : score?.toFixed(2) ?? "";
  });
}
