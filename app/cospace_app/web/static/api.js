// Requests to the service. A 401 asks for the key, which this tab alone remembers.

import { byId, element } from "./dom.js";
import { parseNpy } from "./npy.js";

const KEY = "cospace-key";
let asking = null;

export const jobPath = (id, ...parts) =>
  ["v1/jobs", ...[id, ...parts].map(encodeURIComponent)].join("/");

export async function request(path, options = {}) {
  for (;;) {
    const key = sessionStorage.getItem(KEY);
    const headers = { ...options.headers, ...(key && { Authorization: `Bearer ${key}` }) };
    const reply = await fetch(path, { ...options, headers }).catch((error) => {
      if (error.name === "AbortError") throw error;
      throw Object.assign(new Error("The service does not answer."), { passing: true });
    });
    if (reply.ok) return reply;
    if (reply.status !== 401) throw await refusal(reply);
    if (key === sessionStorage.getItem(KEY)) await (asking ??= askForKey(key !== null));
  }
}

export const getJson = async (path, options) => (await request(path, options)).json();
export const getArray = async (path, options) =>
  parseNpy(await (await request(path, options)).arrayBuffer());

export function postJson(path, body) {
  const headers = { "Content-Type": "application/json" };
  return getJson(path, { method: "POST", headers, body: JSON.stringify(body) });
}

export async function download(path, filename) {
  // A link cannot carry the key, but without one it streams to disk at any size.
  const keyed = sessionStorage.getItem(KEY) !== null;
  const href = keyed ? URL.createObjectURL(await (await request(path)).blob()) : path;
  element("a", { href, download: filename }).click();
  if (keyed) setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

async function refusal(reply) {
  const problem = await reply.json().catch(() => ({}));
  const error = new Error(problem.detail ?? `The service answered ${reply.status}.`);
  return Object.assign(error, { passing: [502, 503, 504].includes(reply.status) });
}

function askForKey(refused) {
  const dialog = byId("key-dialog");
  const form = dialog.querySelector("form");
  byId("key-hint").textContent = refused
    ? "That key was refused. Try again."
    : "It is the value of COSPACE_API_KEY, and is forgotten when you close this tab.";
  form.reset();
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => asking && !dialog.open && dialog.showModal();
    form.onsubmit = (event) => {
      event.preventDefault();
      sessionStorage.setItem(KEY, form.key.value.trim());
      asking = null;
      dialog.close();
      resolve();
    };
  });
}
