// The list of jobs, which is kept current.

import { getJson } from "./api.js";
import { button, byId, element, show } from "./dom.js";
import { askedFor, inBrief } from "./requests.js";
import { jobTitle } from "./words.js";

const EVERY_MS = 4000;
const PAGE_JOBS = 12;
const LARGEST_PAGE = 1000;
let wanted = PAGE_JOBS;
let latest = 0;
let timer;
let shown;

// After each look, `window` gets a `jobs` event with the ids that are listed.
export async function refreshRecent() {
  const turn = ++latest;
  clearTimeout(timer);
  const page = document.hidden ? null : await newest(wanted).catch(() => null);
  const entries = page && (await Promise.all(page.items.map(describe)));
  if (turn !== latest) return;
  timer = setTimeout(refreshRecent, EVERY_MS);
  if (!page) return;
  dispatchEvent(new CustomEvent("jobs", { detail: page.items.map((job) => job.id) }));
  const state = JSON.stringify([location.hash, entries, Boolean(page.next)]);
  if (state === shown) return;
  shown = state;
  const older = button("Show older jobs", showOlder, { class: "link" });
  const none = !entries.length && element("li", { class: "muted" }, "None yet.");
  show(byId("recent"), entries.map(entry), none, page.next && element("li", {}, older));
}

function showOlder() {
  wanted *= 2;
  refreshRecent();
}

async function newest(limit, cursor) {
  const query = `limit=${Math.min(limit, LARGEST_PAGE)}${cursor ? `&cursor=${cursor}` : ""}`;
  const { items, next } = await getJson(`v1/jobs?${query}`);
  if (!next || items.length >= limit) return { items, next };
  const rest = await newest(limit - items.length, next);
  return { items: [...items, ...rest.items], next: rest.next };
}

// Runs on the same files are told apart by what was asked, and when.
async function describe(job, _, jobs) {
  const title = jobTitle(job);
  const repeated = jobs.some((other) => other !== job && jobTitle(other) === title);
  const asked = repeated && job.views.length > 0 && (await askedFor(job));
  const created = new Date(job.created_at);
  const today = created.toDateString() === new Date().toDateString();
  const time = today ? created.toLocaleTimeString() : created.toLocaleString();
  const state = job.verdict ?? job.status;
  return { id: job.id, title, state, lines: [`${state} · ${time}`, asked && inBrief(asked)] };
}

function entry({ id, title, state, lines }) {
  const link = element(
    "a",
    { href: `#${id}`, class: state, title, "aria-current": location.hash === `#${id}` && "page" },
    element("i", { class: "dot" }),
    element("strong", {}, title),
    lines.filter(Boolean).map((line) => element("span", { class: "muted" }, line)),
  );
  return element("li", {}, link);
}

document.addEventListener("visibilitychange", refreshRecent);
