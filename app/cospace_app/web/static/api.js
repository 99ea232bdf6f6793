// Requests to the service. They wait out an outage, and ask for the key if it is needed.

import { byId, element } from "./dom.js";
import { currentKey, replaceKey } from "./key.js";
import { parseNpy } from "./npy.js";

const RETRY_MS = 1500;
const AWAY = [502, 503, 504];

export const jobPath = (id, ...parts) =>
  ["v1/jobs", ...[id, ...parts].map(encodeURIComponent)].join("/");

export async function request(path, options = {}) {
  for (let breaks = 0; ;) {
    const key = currentKey();
    const headers = { ...options.headers, ...(key && { Authorization: `Bearer ${key}` }) };
    const reply = await fetch(path, { ...options, headers }).catch(() => null);
    options.signal?.throwIfAborted();
    if (!reply && (await fetch("healthz").catch(() => null))?.ok) {
      // Once may be the end of an outage. Twice, it is this request.
      if (++breaks > 1) throw new Error("The connection broke before the request was sent.");
    } else if (!reply || AWAY.includes(reply.status)) {
      await waitOut(reply ? (await refusal(reply)).message : "The service does not answer.");
    } else {
      byId("outage").textContent = "";
      if (reply.ok) return reply;
      if (reply.status !== 401) throw await refusal(reply);
      await replaceKey(key);
    }
  }
}

export const getJson = async (path, options) => (await request(path, options)).json();
export const getArray = async (path, options) =>
  parseNpy(await (await request(path, options)).arrayBuffer());

// A page of a view's matches, and how many the search found in all.
export async function getMatches(job, query, signal) {
  const search = new URLSearchParams({ format: "json", details: true, ...query });
  const reply = await request(`${jobPath(job.id, "matches")}?${search}`, { signal });
  return { rows: await reply.json(), total: Number(reply.headers.get("X-Total-Count")) };
}

// With `file`, that is sent, and the answer is saved.
export async function download(path, filename, file) {
  const reply = await request(path, file && { method: "POST", body: file });
  // A link streams to disk at any size, but cannot carry the key or report a refusal.
  const direct = !file && currentKey() === null;
  if (direct) await reply.body.cancel();
  const href = direct ? path : URL.createObjectURL(await reply.blob());
  element("a", { href, download: filename }).click();
  if (!direct) setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

async function refusal(reply) {
  const { detail, code } = await reply.json().catch(() => ({}));
  return Object.assign(new Error(detail ?? `The service answered ${reply.status}.`), { code });
}

function waitOut(cause) {
  byId("outage").textContent = `${cause} The page goes on when it is back.`;
  return new Promise((resolve) => setTimeout(resolve, RETRY_MS));
}
