// What went into a job: each view with how it fared, and the settings.

import { card, element, muted, table } from "./dom.js";
import { listed } from "./requests.js";
import { contribution } from "./verdict.js";
import { count, fileTitle, percent, rounded, spaced, viewTitle, written } from "./words.js";

export function viewsCard(job, asked) {
  const { result } = job;
  const report = ({ name }) => result.views?.[name] ?? {};
  const figure = (title, help, of) => ({ title, help, numeric: true, of: (it) => of(report(it)) });
  const kind = ({ name, kind }) => {
    const { kind: _, ...options } = asked?.views[name] ?? {};
    return [kind, ...listed(options)].join(", ");
  };
  const verdict = ({ name }) => {
    const word = result.quality.views?.[name];
    return (
      word && element("span", { class: `state ${word}` }, element("i", { class: "dot" }), word)
    );
  };
  const columns = [
    { title: "name", of: ({ name }) => viewTitle(job, name) },
    { title: "verdict", of: verdict },
    { title: "to the others", of: (view) => contribution(report(view)) },
    { title: "file", of: (view) => view.filename && fileTitle(job, view) },
    { title: "kind", of: kind },
    {
      title: "rows",
      numeric: true,
      of: ({ name }) => count(result.arrays[`${name}.embedding`].shape[0]),
    },
    figure("gain", "How much it helps to find held-out objects.", (it) => rounded(it.gain)),
    figure("nearer objects", "Nearer than an object's own other views. Chance is 50%.", (it) =>
      percent(it.heldout_foscttm),
    ),
    figure("missing values", null, (it) => percent(it.missing_share || null)),
    figure("unpaired rows", "Rows that no other view has.", (it) =>
      count(it.unpaired_rows || null),
    ),
  ];
  return card(job.kind === "alignment" ? "Sets" : "Views", null, table(columns, job.views));
}

export function settingsCard({ result }, asked) {
  const given = asked?.options ?? {};
  const chosen = Object.entries(result.settings).filter(([name]) => !(name in given));
  const rows = (entries, look) =>
    entries.map(([name, value]) =>
      element(
        "div",
        { class: look },
        element("dt", {}, spaced(name)),
        element("dd", {}, written(value).slice(0, 80)),
      ),
    );
  return card(
    "Settings",
    Object.keys(given).length > 0 && muted("yours in bold"),
    element("dl", { class: "settings" }, rows(Object.entries(given), "given"), rows(chosen)),
  );
}
