// What a job is asked. A plan is {kind, options, views, anchors}, for any number of sets: each view
// is {name, data, ...}, and each entry of `anchors` is {source, target, data}.

import { getJson, jobPath } from "./api.js";
import { counted, spaced, written } from "./words.js";

export const SIDES = ["source", "target"];
const asked = new Map();
let last = {};

// Opens the job's page. The same plan twice in a row, as from a double click, is one job.
export async function submit(plan) {
  const body = JSON.stringify(requestBody(plan));
  const repeated = body === last.body;
  if (!repeated) last = { body, key: crypto.getRandomValues(new Uint32Array(4)).join("-") };
  const headers = { "Content-Type": "application/json", "Idempotency-Key": last.key };
  const job = await getJson(`v1/${plan.kind}s`, { method: "POST", headers, body });
  if (repeated && ["canceled", "failed"].includes(job.status)) {
    last = {};
    return submit(plan);
  }
  location.hash = job.id;
}

function requestBody({ kind, options, views, anchors = [] }) {
  if (kind === "embedding") return { views, ...options };
  const sided = views.length === 2 && views.every(({ name }, index) => name === SIDES[index]);
  const plain = anchors.length <= 1 && anchors.every(({ source }) => source === SIDES[0]);
  if (!sided || !plain) return { views, anchors: anchors.length ? anchors : undefined, ...options };
  const [source, target] = views.map(({ name, ...side }) => side);
  return { source, target, anchors: anchors[0]?.data, ...options };
}

// The plan that would repeat a job.
export async function planOf({ id, kind }) {
  return { kind, ...(await getJson(jobPath(id, "reopen"), { method: "POST" })) };
}

// The options that a job was given, or null if the service no longer knows.
export function askedFor(job) {
  if (!asked.has(job.id))
    asked.set(
      job.id,
      getJson(jobPath(job.id, "options")).catch(() => null),
    );
  return asked.get(job.id);
}

export function inBrief({ options, views, anchors }) {
  const parts = [options, ...Object.values(views)].flatMap(listed);
  if (anchors) parts.push(counted(anchors, "known pair"));
  return [...new Set(parts)].join(", ") || "default options";
}

export const listed = (options) =>
  Object.entries(options).map(([name, value]) => `${spaced(name)} ${written(value)}`.slice(0, 80));
