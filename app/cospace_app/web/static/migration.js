// What a user will get from each way of changing embedding model.

import { card, element, muted, table } from "./dom.js";
import { count, counted, percent } from "./words.js";

// Each is [the report's field, the recommendation that picks it, its words].
const WAYS = [
  ["mapped_index", "map_index", "Map the old index to the new model"],
  ["mapped_queries", "map_queries", "Map new queries back to the old index"],
  ["half_migrated", null, "Map the index, and re-embed half of it"],
  ["old_model", "keep_old_model", "Keep the old model"],
];

const points = (share) => (100 * share).toFixed(1);

export function migrationCard(report) {
  const way = ([, pick, words]) =>
    pick === report.recommendation ? element("strong", {}, `${words} (recommended)`) : words;
  const columns = [
    { title: "way", of: way },
    {
      title: "",
      of: ([name]) => element("meter", { value: report[name].recall, "aria-hidden": "true" }),
    },
    {
      title: "recall",
      help: "With its 95% interval.",
      numeric: true,
      of: ([name]) => `${points(report[name].recall)}% ± ${points(report[name].error)}`,
    },
  ];
  const basis = muted(
    "The source is taken as the old model. Recall is the share of the new model's own top 10 " +
      `that a search of ${counted(report.corpus_size, "row")} finds, given ` +
      `${count(report.pairs)} known pairs. Mapped rows get ${percent(report.mapped_share)} of ` +
      "the hits in a half re-embedded index, where 50% is fair.",
  );
  const advice = report.advice.map((text) => element("li", { class: "advice" }, text));
  return card("Changing model", null, basis, table(columns, WAYS), element("ul", {}, advice));
}
