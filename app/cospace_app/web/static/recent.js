// The list of recent jobs.

import { getJson } from "./api.js";
import { byId, element } from "./dom.js";

const EVERY_MS = 5000;
let timer;
let shown;

export function jobTitle(job) {
  const names = job.views.map((view) => view.filename ?? view.name);
  return names.join(job.kind === "alignment" ? " → " : " + ");
}

export async function refreshRecent() {
  // While the service is away, the last list stays.
  const page = document.hidden ? null : await getJson("v1/jobs?limit=12").catch(() => null);
  const state = JSON.stringify([location.hash, page?.items.map((job) => [job.id, job.status])]);
  if (page && state !== shown) {
    shown = state;
    const none = element("li", { class: "muted" }, "None yet.");
    byId("recent").replaceChildren(...(page.items.length ? page.items.map(entry) : [none]));
  }
  clearTimeout(timer);
  timer = setTimeout(refreshRecent, EVERY_MS);
}

function entry(job) {
  const state = job.verdict ?? job.status;
  const time = new Date(job.created_at).toLocaleTimeString([], {
    hour: "2-digit",
    minute: "2-digit",
  });
  const link = element(
    "a",
    { href: `#${job.id}`, class: state, "aria-current": location.hash === `#${job.id}` && "page" },
    element("i", { class: "dot" }),
    element("strong", {}, jobTitle(job)),
    element("span", { class: "muted" }, `${job.kind} · ${state} · ${time}`),
  );
  return element("li", {}, link);
}
