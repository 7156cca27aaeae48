// Asking mien for things. Every address is relative, and so starts with this run's secret.

// What mien answers when it cannot do something. `mayPass` says that trying again later may work.
export class Refusal extends Error {
  constructor(message, mayPass) {
    super(message);
    this.mayPass = mayPass;
  }
}

const NO_ANSWER =
  "mien is not running any more. What was saved is in the study's folder: start mien again to carry on.";
// Browsers finish a request after its tab has closed only if it is smaller than 64 KiB.
const KEPT_ALIVE_LETTERS = 16000;

async function ask(address, options) {
  const response = await fetch(address, options).catch(() => null);
  if (response?.ok) return response.json();
  if (!response || response.status === 403) throw new Refusal(NO_ANSWER, true);
  if (response.status === 404) throw new Refusal("That is no longer there. Open the study again.", false);
  if (response.status === 413) throw new Refusal("That file is too large for a table.", false);
  const refusal = await response.json().catch(() => ({ error: "Something went wrong inside mien. Try again." }));
  throw new Refusal(refusal.error, Boolean(refusal.may_pass));
}

export const get = (address) => ask(address);

export function post(address, value = {}) {
  const body = JSON.stringify(value);
  const headers = { "Content-Type": "application/json" };
  return ask(address, { method: "POST", headers, body, keepalive: body.length < KEPT_ALIVE_LETTERS });
}

// Sends a file that the user chose.
export function upload(address, file) {
  const headers = { "Content-Type": "application/octet-stream" };
  return ask(`${address}?name=${encodeURIComponent(file.name)}`, { method: "POST", headers, body: file });
}
