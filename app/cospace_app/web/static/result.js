// A finished job, laid out with the answer first.

import { histogram, lineChart } from "./charts.js";
import { settingsCard, viewsCard } from "./details.js";
import { card, element, show } from "./dom.js";
import { downloadsCard } from "./downloads.js";
import { matchesCard } from "./matches.js";
import { migrationCard } from "./migration.js";
import { pairingCard } from "./pairing.js";
import { askedFor } from "./requests.js";
import { loadSample } from "./sample.js";
import { spaces } from "./spaces.js";
import { verdictCard } from "./verdict.js";
import { viewTitle } from "./words.js";

export async function showResult(job, { stage, signal }) {
  const aligned = job.kind === "alignment";
  const asked = await askedFor(job);
  signal.throwIfAborted();
  const drawing = element("p", { class: "card muted" }, "Drawing …");
  const plots = element("div", { class: "plots" }, drawing);
  const lower = element("div", { class: "lower" }, downloadsCard(job));
  const views = viewsCard(job, asked);
  const parts = [
    verdictCard(job),
    aligned && job.verdict !== "reliable" && pairingCard(job, signal),
    job.result.migration && migrationCard(job.result.migration),
    job.views.length > 2 && views,
    plots,
    aligned && matchesCard(job, signal),
    lower,
    element("div", { class: "plots" }, job.views.length <= 2 && views, settingsCard(job, asked)),
  ];
  stage.append(...parts.filter(Boolean));
  // All the rest stays, whatever happens to the plots.
  const sample = await loadSample(job, signal).catch((error) => {
    show(plots, element("p", { class: "card error" }, error.message));
  });
  if (!sample) return;
  show(plots, spaces(sample, asked?.options.shared_features, signal));
  lower.prepend(...(aligned ? alignmentCharts(job, sample) : embeddingCharts(job)));
}

function alignmentCharts({ result }, { views }) {
  const matches = (views.length > 2 ? views.slice(1) : [views[0]]).flatMap((view) => view.matches);
  return [
    card("Confidence of the matches", null, histogram(matches.map((row) => row.confidence))),
    result.history.length > 1 &&
      card("Cost by round", null, lineChart({ cost: result.history }, [0])),
  ].filter(Boolean);
}

function embeddingCharts(job) {
  const { correlations, heldout_correlations, views } = job.result;
  const spectra = Object.entries(views).map(([name, { spectrum }]) => [
    viewTitle(job, name),
    spectrum.map((value) => value / spectrum[0]),
  ]);
  const byAxis = { training: correlations, "held out": heldout_correlations };
  return [
    card("Correlation by axis", null, lineChart(byAxis, [0, 1])),
    card("Spectrum of each view", null, lineChart(Object.fromEntries(spectra), [0, 1])),
  ];
}
