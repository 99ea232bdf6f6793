// The verdict, what a user must know beside it, and the main figures.

import { element } from "./dom.js";
import { count, counted, percent, rounded, viewTitle } from "./words.js";

// A view's gain is a change in mean reciprocal rank. Below this it is lost in the noise.
const LEAST_GAIN = 0.005;
// The share of objects nearer than an object's own other views, where chance gives 0.5.
const NEAR_CHANCE = 0.4;

export function verdictCard(job) {
  const { quality, notes } = job.result;
  const items = (texts, look) => texts.map((text) => element("li", { class: look }, text));
  const facts = job.kind === "alignment" ? alignmentFacts(job) : embeddingFacts(job);
  const words = element(
    "div",
    {},
    element("h2", {}, element("i", { class: "dot" }), quality.verdict),
    element(
      "ul",
      {},
      items([...quality.reasons, ...notes]),
      items(facts.filter(Boolean), "fact"),
      items(quality.advice, "advice"),
    ),
  );
  const tiles = figures(job)
    .filter(([, value]) => value != null)
    .map(([name, value]) => element("div", {}, element("dt", {}, name), element("dd", {}, value)));
  const look = `card verdict ${quality.verdict}`;
  return element("section", { class: look }, words, element("dl", {}, tiles));
}

// What a view of an embedding does for the others, in a word or two.
export function contribution({ gain, heldout_foscttm }) {
  if (heldout_foscttm > NEAR_CHANCE) return "unrelated";
  if (gain == null) return null;
  return gain < LEAST_GAIN ? "adds nothing" : "helps";
}

function embeddingFacts(job) {
  const views = Object.entries(job.result.views);
  const unrelated = views.filter(([, view]) => contribution(view) === "unrelated");
  if (unrelated.length === views.length) return [];
  return unrelated.map(
    ([name]) => `${viewTitle(job, name)} shows no relation to the other views. Leave it out.`,
  );
}

const titles = (job) => job.views.map(({ name }) => viewTitle(job, name));

function alignmentFacts(job) {
  const { superposition, anchors } = job.result;
  const [first, second] = titles(job);
  const between = job.views.length > 2 ? ` of ${first} and ${second}` : "";
  const handed = job.views.every((view) => view.kind === "features");
  const given = anchors && counted(anchors.used + anchors.heldout + anchors.skipped, "known pair");
  const fates = anchors && [
    anchors.skipped && `${count(anchors.skipped)} skipped, for an id that is not in the data`,
    anchors.rejected && `${count(anchors.rejected)} rejected, as contradicted by the rest`,
    anchors.heldout && `${count(anchors.heldout)} held out as a test`,
  ];
  return [
    handed &&
      superposition?.mirrored &&
      `The map turns ${first} into its mirror image to fit ${second}.`,
    anchors &&
      `${given}${between}: ${fates.filter(Boolean).join("; ") || "none skipped or rejected"}.`,
  ];
}

function figures(job) {
  const { kind, result, usage, cached, views } = job;
  const [first, second] = titles(job);
  const time = ["solved in", cached ? "cache" : `${usage.wall_seconds.toFixed(2)} s`];
  if (kind === "embedding") {
    return [
      ["dimension", result.dimension],
      ["objects", count(result.objects)],
      ["held-out r", rounded(result.heldout_correlations[0])],
      time,
    ];
  }
  // The other figures would be those of the first two sets alone.
  if (views.length > 2) return [["sets", views.length], ["dimension", result.dimension], time];
  const unmatched = result.coupling.unmatched_source + result.coupling.unmatched_target;
  const comparable = views.every((view) => view.kind === "features");
  const { rmsd, rmsd_pairs } = result.superposition ?? {};
  return [
    ["expected right matches", count(result.quality.expected_matches)],
    ["unmatched rows", count(unmatched || null)],
    ["dimension", result.dimension],
    [`size of ${second}`, comparable ? `${rounded(1 / result.scale)} × ${first}` : null],
    [rmsd_pairs ? `RMSD of ${counted(rmsd_pairs, "pair")}` : "RMSD", rounded(rmsd)],
    ["held-out pairs found", percent(result.anchors?.precision_at_1)],
    time,
  ];
}
