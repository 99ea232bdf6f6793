// The views before and after, with the switches that both plots obey.

import { card, element, muted, show } from "./dom.js";
import { toPoints } from "./geometry.js";
import { colour, GREY, legend, marker } from "./palette.js";
import { Scatter } from "./scatter.js";
import { count, percent } from "./words.js";

const LINES_BEFORE = 36;

// `shared` says that the views have the same columns.
export function spaces({ views, aligned, links }, shared, signal) {
  const describe = (view, row) => pointName(views[view], row);
  const after = new Scatter(toPoints(views.map((view) => view.after)), { links, describe, signal });
  const fewLinks = spread(links, LINES_BEFORE);
  const before = beforePlot(views, aligned, shared, { links: fewLinks, describe, signal });
  const key = element("div");
  const [lines, byLabel] = [checkbox(true, repaint), checkbox(false, repaint)];
  const labels = commonestFirst(views.flatMap((view) => view.labels ?? []));
  const colours = new Map(labels.map((label, index) => [label, colour(index)]));

  // When colours show the labels, markers show the views.
  function repaint() {
    const ofLabel = (view, row) => colours.get(String(views[view].labels?.[row])) ?? GREY;
    const style = byLabel.checked
      ? { colourOf: ofLabel, markerOf: marker }
      : { colourOf: colour, markerOf: () => marker(0) };
    for (const plot of [before, after]) plot?.restyle({ ...style, showLinks: lines.checked });
    const sides = byLabel.checked ? { colourOf: () => GREY, markerOf: marker } : {};
    show(key, legend(views.map(caption), sides), byLabel.checked && legend(labels));
  }

  repaint();
  const switches = element(
    "span",
    { class: "switches" },
    element("label", {}, lines, "match lines"),
    labels.length > 0 && element("label", {}, byLabel, "colour by label"),
  );
  const hint = `${after.flat ? "" : "Drag to turn. "}Point at a row, or tap it, for its name.`;
  const tables = views.every((view) => view.kind === "features");
  const gone = tables && card("Before", null, muted("The service no longer holds the inputs."));
  return [
    before ? card("Before", null, before.node, element("p", { class: "legend" }, hint)) : gone,
    card("After", switches, after.node, key),
  ];
}

function pointName({ title, ids, labels, stride, matches }, row) {
  const parts = [title, ids?.[row] ?? `row ${row * stride}`, labels?.[row]];
  const name = parts.filter((part) => part != null).join(" · ");
  if (!matches) return name;
  const { target, confidence } = matches[row];
  if (target === null) return `${name}\nno match`;
  return `${name}\nmatches ${target}, confidence ${percent(confidence)}`;
}

// Sets of points in one space are shown where they lie; others side by side.
function beforePlot(views, aligned, shared, options) {
  const inputs = views.map((view) => view.before);
  if (!inputs.every(Boolean)) return null;
  const alike = inputs.every(({ columns }) => columns === inputs[0].columns);
  if (aligned && alike && (shared || inputs[0].columns <= 3))
    return new Scatter(toPoints(inputs), options);
  const sets = inputs.flatMap((input) => toPoints([input]));
  return new Scatter(sets, { ...options, apart: true });
}

function caption({ title, rows, after }) {
  return `${title} (${after.rows < rows ? `${count(after.rows)} of ` : ""}${count(rows)} rows)`;
}

function commonestFirst(labels) {
  const counts = new Map();
  for (const label of labels.filter((label) => label !== null).map(String)) {
    counts.set(label, (counts.get(label) ?? 0) + 1);
  }
  return [...counts.keys()].sort((a, b) => counts.get(b) - counts.get(a));
}

function spread(items, most) {
  const step = Math.ceil(items.length / most);
  return items.filter((_, index) => index % step === 0);
}

function checkbox(checked, onchange) {
  return element("input", { type: "checkbox", checked, onchange });
}
