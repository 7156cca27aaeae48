// Writing numbers, and searching text.

export const percent = (share) => `${Math.round(100 * share)}%`;

export const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

// Returns seconds as minutes and seconds, such as "1:05.20".
export function clock(seconds, decimals = 0) {
  const rounded = Math.abs(Number(seconds.toFixed(decimals)));
  const rest = (rounded % 60).toFixed(decimals).padStart(decimals ? decimals + 3 : 2, "0");
  return `${seconds < 0 && rounded ? "-" : ""}${Math.floor(rounded / 60)}:${rest}`;
}

// Whether a text holds every word of a search, in any order and any letter case.
export function matchesSearch(text, search) {
  const [plainText, plainSearch] = [text, search].map((words) => words.normalize().toLowerCase());
  return plainSearch.split(" ").every((word) => plainText.includes(word));
}
