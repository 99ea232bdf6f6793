// The views before and after, with the switches that both plots obey.

import { card, COLOURS, count, element, legend } from "./dom.js";
import { toPoints } from "./geometry.js";
import { Scatter } from "./scatter.js";

const LINES_BEFORE = 36;

export function spaces({ views, aligned, links }, signal) {
  const describe = (view, row) => {
    const { name, ids, labels, stride } = views[view];
    return [name, ids?.[row] ?? `row ${row * stride}`, labels?.[row]]
      .filter((part) => part != null)
      .join(" · ");
  };
  const after = new Scatter(toPoints(views.map((view) => view.after)), { links, describe, signal });
  const before = beforePlot(views, aligned, {
    links: spread(links, LINES_BEFORE),
    describe,
    signal,
  });
  const key = element("div");
  const [lines, byLabel] = [checkbox(true, repaint), checkbox(false, repaint)];
  const labels = commonLabels(views);

  function repaint() {
    const ofLabel = (view, row) => labels.indexOf(views[view].labels?.[row]);
    const colourOf = byLabel.checked ? ofLabel : (view) => view % COLOURS;
    for (const plot of [before, after]) plot?.restyle(colourOf, lines.checked);
    key.replaceChildren(legend(byLabel.checked ? labels : views.map(viewCaption)));
  }

  repaint();
  const switches = element(
    "span",
    { class: "switches" },
    element("label", {}, lines, "match lines"),
    labels.length > 0 && element("label", {}, byLabel, "colour by label"),
  );
  const gone = element("p", { class: "muted" }, "The service no longer holds the inputs.");
  const hint = after.flat
    ? null
    : element("p", { class: "legend" }, "Drag to turn. Point at a row for its name.");
  return [
    card("Before", null, before?.node ?? gone, key),
    card("After", switches, after.node, hint),
  ];
}

// Sets of points in one plane or one space are shown where they lie; others side by side.
function beforePlot(views, aligned, options) {
  const inputs = views.map((view) => view.before);
  if (inputs.includes(null)) return null;
  const together = aligned && inputs[0].columns <= 3 && inputs[0].columns === inputs[1].columns;
  if (together) return new Scatter(toPoints(inputs), options);
  return new Scatter(
    inputs.flatMap((input) => toPoints([input])),
    { ...options, apart: true },
  );
}

function viewCaption({ name, rows, after }) {
  return `${name} (${after.rows < rows ? `${count(after.rows)} of ` : ""}${count(rows)} rows)`;
}

function commonLabels(views) {
  const counts = new Map();
  for (const label of views.flatMap((view) => view.labels ?? [])) {
    if (label !== null) counts.set(label, (counts.get(label) ?? 0) + 1);
  }
  return [...counts.keys()].sort((a, b) => counts.get(b) - counts.get(a)).slice(0, COLOURS);
}

function spread(items, most) {
  const step = Math.ceil(items.length / most);
  return items.filter((_, index) => index % step === 0);
}

function checkbox(checked, onchange) {
  return element("input", { type: "checkbox", checked, onchange });
}
