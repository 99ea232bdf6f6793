// A finished job: verdict, figures, plots and downloads.

import { download, jobPath } from "./api.js";
import { histogram, lineChart } from "./charts.js";
import { card, count, element, rounded } from "./dom.js";
import { loadSample } from "./sample.js";
import { spaces } from "./spaces.js";

const FORMATS = ["csv", "npy", "parquet", "vec"];

export async function showResult(job, stage, signal) {
  const plots = element(
    "div",
    { class: "plots" },
    element("p", { class: "card muted" }, "Drawing …"),
  );
  const lower = element("div", { class: "lower" }, downloads(job));
  stage.append(verdict(job), plots, lower);
  // The verdict and the downloads stay, whatever happens to the plots.
  const sample = await loadSample(job, signal).catch((error) => {
    plots.replaceChildren(element("p", { class: "card error" }, error.message));
  });
  if (!sample) return;
  plots.replaceChildren(...spaces(sample, signal));
  lower.prepend(
    ...(job.kind === "alignment"
      ? alignmentCharts(job.result, sample)
      : embeddingCharts(job.result)),
  );
}

function verdict(job) {
  const { quality, notes } = job.result;
  const items = (texts, look) => texts.map((text) => element("li", { class: look }, text));
  const words = element(
    "div",
    {},
    element("h2", {}, element("i", { class: "dot" }), quality.verdict),
    element("ul", {}, items(quality.reasons), items(notes), items(quality.advice, "advice")),
  );
  const tiles = figures(job)
    .filter(([, value]) => value != null)
    .map(([name, value]) => element("div", {}, element("dt", {}, name), element("dd", {}, value)));
  return element(
    "section",
    { class: `card verdict ${quality.verdict}` },
    words,
    element("dl", {}, tiles),
  );
}

function figures({ kind, result, usage, cached }) {
  const time = ["solved in", cached ? "cache" : `${usage.wall_seconds.toFixed(2)} s`];
  const optional = (value) => (value == null ? null : rounded(value));
  if (kind === "embedding") {
    const heldout = optional(result.heldout_correlations[0]);
    return [
      ["dimension", result.dimension],
      ["objects", count(result.objects)],
      ["held-out r", heldout],
      time,
    ];
  }
  const unmatched = result.coupling.unmatched_source + result.coupling.unmatched_target;
  return [
    ["dimension", result.dimension],
    ["scale", rounded(result.scale)],
    ["RMSD", optional(result.superposition?.rmsd)],
    ["unmatched", unmatched ? count(unmatched) : null],
    ["precision@1", optional(result.anchors?.precision_at_1)],
    time,
  ];
}

function alignmentCharts(result, sample) {
  return [
    card("Cost by round", null, lineChart({ cost: result.history }, [0])),
    card("Confidence of the matches", null, histogram(sample.confidence)),
  ];
}

function embeddingCharts(result) {
  const correlations = { training: result.correlations, "held out": result.heldout_correlations };
  const relative = (spectrum) => spectrum.map((value) => value / spectrum[0]);
  const spectra = Object.entries(result.views).map(([name, view]) => [
    name,
    relative(view.spectrum),
  ]);
  return [
    card("Correlation by axis", null, lineChart(correlations, [0, 1])),
    card("Spectrum of each view", null, lineChart(Object.fromEntries(spectra), [0, 1])),
  ];
}

function downloads(job) {
  const failure = element("p", { class: "error", role: "alert" });
  const button = (text, path, filename, look = "link") => {
    const onclick = () =>
      download(path, filename).catch((error) => (failure.textContent = error.message));
    return element("button", { class: look, onclick, "aria-label": `Download ${filename}` }, text);
  };
  const row = (name, buttons) => element("li", {}, element("span", {}, name), buttons);
  const embeddings = job.views.map(({ name }) => {
    const path = jobPath(job.id, "arrays", `${name}.embedding`);
    return row(
      name,
      FORMATS.map((format) =>
        button(format, `${path}?format=${format}`, `${name}.embedding.${format}`),
      ),
    );
  });
  const model = row("model", button("npz", `v1/models/${job.result.model}/file`, "model.npz"));
  const bundle = button(
    "Everything, as a zip file",
    jobPath(job.id, "bundle"),
    `${job.id}.zip`,
    "wide",
  );
  return card(
    "Downloads",
    null,
    element("ul", { class: "downloads" }, embeddings, model),
    bundle,
    failure,
  );
}
