// One job: its progress while it runs, then its outcome, for as long as it exists.

import { getJson, jobPath, request } from "./api.js";
import { alertLine, button, element, reporting, show } from "./dom.js";
import { refreshRecent } from "./recent.js";
import { planOf } from "./requests.js";
import { showResult } from "./result.js";
import { counted, jobTitle, percent } from "./words.js";

const unfinished = (job) => job.status === "queued" || job.status === "running";

// `page` is {stage, form, signal}. This rejects once the job is gone.
export async function followJob(id, page) {
  const { stage, signal } = page;
  let job = await getJson(jobPath(id), { signal });
  if (unfinished(job)) {
    job = await watch(job, page);
    refreshRecent();
  }
  const again = job.views.length > 0 && { "Change and run again": () => reopen(job, page) };
  show(stage, heading(job, { ...again, Delete: remove }));
  if (job.verdict) return Promise.all([showResult(job, page), untilGone(job, signal)]);
  const mapped =
    job.result && `${counted(job.result.rows, "row")} mapped into ${job.result.output}.`;
  const cause = mapped ?? job.error?.detail ?? "This job was canceled.";
  stage.append(element("p", { class: `card ${job.error ? "error" : "muted"}` }, cause));
  return untilGone(job, signal);
}

async function reopen(job, { form }) {
  const filenames = job.views.map((view) => view.filename);
  form.load(await planOf(job), filenames);
}

async function remove(job) {
  if (!confirm("Delete this job and its result?")) return;
  await request(jobPath(job.id), { method: "DELETE" });
  location.hash = "";
}

async function watch(job, { stage, signal }) {
  const label = element("strong", { role: "status" });
  const bar = element("progress", { max: 1, "aria-label": "Progress" });
  const Cancel = () => request(jobPath(job.id, "cancel"), { method: "POST" });
  show(stage, heading(job, { Cancel }), element("div", { class: "card waiting" }, label, bar));
  while (unfinished(job)) {
    const { stage: step, fraction } = job.progress;
    const running = job.status === "running";
    label.textContent = running ? `${step} · ${percent(fraction)}` : "Waiting for a worker";
    if (running) bar.value = fraction;
    job = await getJson(jobPath(job.id), { signal, headers: { Prefer: "wait=1" } });
  }
  return job;
}

// A job that the list lacks may only be older than those in it, so the service is asked.
function untilGone(job, signal) {
  return new Promise((_, reject) => {
    const gone = (error) => error.code === "job_not_found" && reject(error);
    const check = ({ detail }) => detail.includes(job.id) || request(jobPath(job.id)).catch(gone);
    addEventListener("jobs", check, { signal });
  });
}

function heading(job, actions) {
  const failure = alertLine();
  const buttons = Object.entries(actions).map(([text, act]) =>
    button(
      text,
      reporting(failure, () => act(job)),
    ),
  );
  return element(
    "header",
    { class: "job-heading" },
    element("h1", {}, jobTitle(job)),
    element("code", { class: "muted" }, job.id),
    element("span", { class: "tools" }, buttons),
    failure,
  );
}
