// Which row matches which. The service searches and sorts, so the table suits any size.

import { getMatches } from "./api.js";
import { alertLine, button, card, element, muted, reporting, show, table } from "./dom.js";
import { matchesButton } from "./downloads.js";
import { count, percent, rounded, viewTitle } from "./words.js";

const PAGE_ROWS = 10;
const TYPING_MS = 150;

export function matchesCard(job, signal) {
  const names = job.views.map((view) => view.name);
  // Of three or more sets, each later one is matched to the first.
  const query = { view: names[names.length > 2 ? 1 : 0], search: "", order: "row", offset: 0 };
  const [body, failure] = [element("div"), alertLine()];
  let latest = 0;
  let typing;

  const update = reporting(failure, async (change) => {
    Object.assign(query, { offset: 0 }, change);
    const turn = ++latest;
    const { rows, total } = await getMatches(job, { ...query, limit: PAGE_ROWS }, signal);
    if (turn !== latest) return;
    const found = [table(columns(job, query, update), rows), pager(query.offset, total, update)];
    show(body, total ? found : muted("No id or label holds that text."));
  });

  const search = element("input", {
    type: "search",
    placeholder: "Search ids and labels",
    "aria-label": "Search the matches",
    oninput() {
      clearTimeout(typing);
      typing = setTimeout(() => update({ search: search.value.trim() }), TYPING_MS);
    },
  });
  const choices = names.map((name) =>
    element("option", { value: name, selected: name === query.view }, `of ${viewTitle(job, name)}`),
  );
  const onchange = ({ target }) => update({ view: target.value });
  const views = element("select", { "aria-label": "Whose matches", onchange }, choices);
  const save = matchesButton(job, () => query.view, failure);
  const doubt =
    job.verdict !== "reliable" && muted(`The map is ${job.verdict}, so any of these may be wrong.`);
  update({});
  return card(
    "Matches",
    element("span", { class: "tools" }, views, search, save),
    doubt,
    failure,
    body,
  );
}

function columns(job, { view, order }, update) {
  const other = job.views.find(({ name }) => name !== view).name;
  const named = (side) => (row) => {
    if (row[side] === null) return element("span", { class: "muted" }, "no match");
    const label = row[`${side}_label`];
    return [row[side], label != null && element("span", { class: "muted label" }, label)];
  };
  // A click sorts the best first, a second the worst, and a third restores the rows' order.
  const sortable = (name, best, worst) => ({
    title: button(name, () => update({ order: { [best]: worst, [worst]: "row" }[order] ?? best })),
    sort: order.endsWith(name) && (order.startsWith("-") ? "descending" : "ascending"),
    numeric: true,
  });
  return [
    { title: viewTitle(job, view), of: named("source") },
    { title: viewTitle(job, other), of: named("target") },
    {
      ...sortable("confidence", "-confidence", "confidence"),
      help: "How likely it is that the two rows are the same item.",
      of: (row) => percent(row.confidence),
    },
    {
      ...sortable("distance", "distance", "-distance"),
      help: "Between the two rows, in the common space.",
      of: (row) => rounded(row.distance),
    },
    {
      title: "support",
      help: "Whether the other set has anything like this row. Below 50% it has not.",
      numeric: true,
      of: (row) => percent(row.support),
    },
  ];
}

function pager(offset, total, update) {
  const end = Math.min(total, offset + PAGE_ROWS);
  const turn = (text, to, disabled) =>
    button(text, () => update({ offset: to }), { class: "link", disabled });
  return element(
    "p",
    { class: "pager muted" },
    `${count(offset + 1)} to ${count(end)} of ${count(total)}`,
    turn("Previous", offset - PAGE_ROWS, offset === 0),
    turn("Next", end, end === total),
  );
}
