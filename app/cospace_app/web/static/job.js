// One job: its progress while it runs, then its outcome.

import { getJson, jobPath, request } from "./api.js";
import { element } from "./dom.js";
import { jobTitle, refreshRecent } from "./recent.js";
import { showResult } from "./result.js";

const unfinished = (job) => job.status === "queued" || job.status === "running";

export async function followJob(id, stage, signal) {
  let job = await getJson(jobPath(id), { signal });
  if (unfinished(job)) {
    job = await watch(job, stage, signal);
    refreshRecent();
  }
  const remove = async () => {
    if (!confirm("Delete this job and its result?")) return;
    await request(jobPath(id), { method: "DELETE" });
    location.hash = "";
  };
  stage.replaceChildren(heading(job, "Delete", remove));
  if (job.result) return showResult(job, stage, signal);
  const cause = job.error?.detail ?? "This job was canceled.";
  stage.append(
    element("p", { class: `card ${job.status === "failed" ? "error" : "muted"}` }, cause),
  );
}

async function watch(job, stage, signal) {
  const label = element("strong", { role: "status" });
  const bar = element("progress", { max: 1, "aria-label": "Progress" });
  const cancel = () => request(jobPath(job.id, "cancel"), { method: "POST" });
  stage.replaceChildren(
    heading(job, "Cancel", cancel),
    element("div", { class: "card waiting" }, label, bar),
  );
  label.textContent = describe(job);
  while (unfinished(job)) {
    try {
      job = await getJson(jobPath(job.id), { signal, headers: { Prefer: "wait=1" } });
      label.textContent = describe(job);
      if (job.status === "running") bar.value = job.progress.fraction;
    } catch (error) {
      if (!error.passing) throw error;
      label.textContent = `${error.message} Trying again …`;
      await new Promise((resolve) => setTimeout(resolve, 2000));
    }
  }
  return job;
}

function describe({ status, progress }) {
  if (status === "queued") return "Waiting for a worker";
  return `${progress.stage} · ${Math.round(100 * progress.fraction)}%`;
}

function heading(job, action, act) {
  const note = element("span", { class: "error", role: "alert" });
  const onclick = () => act().catch((error) => (note.textContent = error.message));
  const title = element("h1", {}, jobTitle(job));
  const id = element("code", { class: "muted" }, job.id);
  return element(
    "header",
    { class: "job-heading" },
    title,
    id,
    note,
    element("button", { onclick }, action),
  );
}
