// Shows the welcome, or the job that the address names.

import { getJson } from "./api.js";
import { alertLine, button, byId, element, muted, reporting, show } from "./dom.js";
import { JobForm } from "./form.js";
import { followJob } from "./job.js";
import { refreshRecent } from "./recent.js";
import { SIDES, submit } from "./requests.js";
import { sendFile } from "./upload.js";
import { viewNames } from "./words.js";

const catalog = await getJson("web/catalog");
const form = new JobForm({ ...catalog.options, formats: catalog.formats });
let current = new AbortController();

async function route() {
  current.abort();
  const { signal } = (current = new AbortController());
  const id = location.hash.slice(1);
  document.body.classList.toggle("with-job", Boolean(id));
  scrollTo(0, 0);
  refreshRecent();
  if (!id) return show(byId("stage"), welcome());
  try {
    await followJob(id, { stage: byId("stage"), form, signal });
  } catch (error) {
    if (signal.aborted) return;
    current.abort();
    const gone = error.code === "job_not_found" && "This job has been deleted, or has expired.";
    show(
      byId("stage"),
      element("p", { class: "card error", role: "alert" }, gone || error.message),
    );
  }
}

// The form, and any files in it, are left alone.
async function runExample({ name, kind, view, options }) {
  const texts = Object.entries(await getJson(`web/examples/${name}`));
  const sided = kind === "alignment" && texts.length === 2;
  const names = sided ? SIDES : viewNames(texts.map(([filename]) => filename));
  const sent = await Promise.all(texts.map(([file, text]) => sendFile(new File([text], file))));
  const views = sent.map(({ id }, index) => ({ name: names[index], data: id, ...view }));
  await submit({ kind, views, options });
}

function welcome() {
  const failure = alertLine();
  const tile = (example) =>
    button(
      [
        element("span", { class: "role" }, example.kind),
        element("strong", {}, example.title),
        element("span", { class: "muted" }, example.about),
      ],
      reporting(failure, () => runExample(example)),
      { class: "card example" },
    );
  return element(
    "div",
    { class: "welcome" },
    element("h1", {}, "Put data from different spaces into one."),
    muted(
      "Bring vectors from two models, languages or assays. You get a common space, the matches, " +
        "and a plain verdict on whether to trust them.",
    ),
    element("h2", {}, "Drop your files, or try generated data"),
    element("div", { class: "examples" }, catalog.examples.map(tile)),
    failure,
  );
}

addEventListener("hashchange", route);
route();
