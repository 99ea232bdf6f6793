// Shows the welcome, or the job that the address names.

import { getJson } from "./api.js";
import { byId, element } from "./dom.js";
import { JobForm } from "./form.js";
import { followJob } from "./job.js";
import { refreshRecent } from "./recent.js";

const catalog = await getJson("web/catalog");
const form = new JobForm(catalog.options);
let current = new AbortController();

async function route() {
  current.abort();
  const { signal } = (current = new AbortController());
  refreshRecent();
  const id = location.hash.slice(1);
  if (!id) return byId("stage").replaceChildren(welcome());
  // On a narrow screen, the job lies below the form.
  byId("stage").scrollIntoView();
  try {
    await followJob(id, byId("stage"), signal);
  } catch (error) {
    if (!signal.aborted) showError(error);
  }
}

function showError(error) {
  byId("stage").replaceChildren(
    element("p", { class: "card error", role: "alert" }, error.message),
  );
}

function welcome() {
  const button = (example) =>
    element(
      "button",
      { class: "card example", onclick: () => form.runExample(example).catch(showError) },
      element("span", { class: "role" }, example.kind),
      element("strong", {}, example.title),
      element("span", { class: "muted" }, example.about),
    );
  return element(
    "div",
    { class: "welcome" },
    element("h1", {}, "Put data from different spaces into one."),
    element(
      "p",
      { class: "muted" },
      "Bring vectors from two models, languages or assays. You get a common space, the matches, " +
        "and a plain verdict on whether to trust them.",
    ),
    element("h2", {}, "Drop your files, or try generated data"),
    element("div", { class: "examples" }, catalog.examples.map(button)),
  );
}

addEventListener("hashchange", route);
route();
