// The files that a result can be saved as.

import { download, jobPath } from "./api.js";
import { alertLine, button, card, element, reporting } from "./dom.js";
import { chooseFile } from "./upload.js";
import { stem, viewTitle } from "./words.js";

const ARRAY_FORMATS = ["csv", "npy", "parquet", "vec"];
const MATCH_FORMATS = ["csv", "json", "parquet"];

const matchesPath = (job, view, format) =>
  `${jobPath(job.id, "matches")}?${new URLSearchParams({ view, format, details: true })}`;

export function matchesButton(job, currentView, failure) {
  const save = () => download(matchesPath(job, currentView(), "csv"), "matches.csv");
  return button("Save as CSV", reporting(failure, save));
}

export function downloadsCard(job) {
  const failure = alertLine();
  const link = (text, path, filename, look = "link") =>
    button(
      text,
      reporting(failure, () => download(path, filename)),
      { class: look, "aria-label": `Download ${filename}` },
    );
  const row = (title, links) => element("li", {}, element("span", {}, title), links);
  const array = (name, title, base) => {
    const path = (format) => `${jobPath(job.id, "arrays", name)}?format=${format}&labels=true`;
    const links = ARRAY_FORMATS.map((format) => link(format, path(format), `${base}.${format}`));
    return row(title, links);
  };
  const matches = (view, base) => {
    const to = (format) => link(format, matchesPath(job, view, format), `${base}.${format}`);
    return row(base.replace(".", " "), MATCH_FORMATS.map(to));
  };
  const views = job.views.map(({ name }) => [name, viewTitle(job, name)]);
  const model = `v1/models/${job.result.model}/file`;
  const rows = [
    job.kind === "alignment" &&
      (views.length === 2
        ? matches(views[0][0], "matches")
        : views.slice(1).map(([name, title]) => matches(name, `${title}.matches`))),
    views.map(([name, title]) => array(`${name}.embedding`, title, `${title}.embedding`)),
    "consensus" in job.result.arrays && array("consensus", "consensus", "consensus"),
    annotatable(job).map(([title, query]) => row(title, annotateButton(job, query, failure))),
    row("model", [
      link("npz", model, "model.npz"),
      link("without rows", `${model}?rows=false`, "maps.npz"),
    ]),
  ];
  return card(
    "Downloads",
    null,
    element("ul", { class: "downloads" }, rows),
    link("Everything, as a zip file", jobPath(job.id, "bundle"), `${job.id}.zip`, "wide"),
    failure,
  );
}

// Views that were split off one file go back into it together.
function annotatable(job) {
  const views = job.views.filter(({ read }) => read?.format === "h5ad");
  if (views.some(({ name }) => `${name}.rows` in job.result.arrays)) return [["all sets", ""]];
  return views.map(({ name }) => [viewTitle(job, name), `?view=${name}`]);
}

// The service keeps only a file's numbers, so it needs the file again.
function annotateButton(job, query, failure) {
  const path = jobPath(job.id, "h5ad") + query;
  const save = ({ file }) => download(path, `${stem(file.name)}.cospace.h5ad`, file);
  const title = "Choose the file again, and get it back with the embedding in obsm.";
  return button("add to its h5ad", () => chooseFile(reporting(failure, save)), {
    class: "link",
    title,
  });
}
