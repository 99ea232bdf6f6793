// Settles a doubtful alignment: the user picks or types a true pair, and the job runs again.

import { getMatches } from "./api.js";
import { alertLine, button, card, element, muted, reporting, show } from "./dom.js";
import { planOf, submit } from "./requests.js";
import { viewTitle } from "./words.js";

const SUGGESTIONS = 20;

export function pairingCard(job, signal) {
  const failure = alertLine();
  const names = job.views.map((view) => view.name);
  // Rivals are those of the first two sets. Without any, a set in doubt is tied to the first.
  const { rivals: others, views: verdicts } = job.result.quality;
  const doubtful = others.length
    ? null
    : names.slice(1).find((name) => verdicts?.[name] !== "reliable");
  const pickers = [names[0], doubtful ?? names[1]].map((name) => new Picker(job, name, signal));
  const run = reporting(failure, async (event) => {
    event.preventDefault();
    const pair = await Promise.all(pickers.map((picker) => picker.reference()));
    await submit(withPair(await planOf(job), pickers, pair));
  });
  const form = element(
    "form",
    { class: "pairing", onsubmit: run },
    pickers.map((picker) => picker.node),
    element("button", { class: "primary" }, "Run again with this pair"),
  );
  const rivals = element("ul", { class: "rivals" });
  reporting(failure, async () => show(rivals, await questions(job, pickers)))();
  const hint = "Type a pair that you know to be true. For many, change the job and add a file.";
  return card("Give a known pair", null, rivals, muted(hint), form, failure);
}

function withPair(plan, pickers, pair) {
  const [source, target] = pickers.map((picker) => picker.view);
  const same = plan.anchors.find((entry) => entry.source === source && entry.target === target);
  if (same) same.data.push(pair);
  else plan.anchors.push({ source, target, data: [pair] });
  return plan;
}

// For each row on which the rival solutions disagree, its possible partners as buttons.
function questions(job, [source, target]) {
  const partners = new Map();
  for (const { source_row, answer_target_row, rival_target_row } of job.result.quality.rivals) {
    const known = partners.get(source_row) ?? new Set([answer_target_row]);
    partners.set(source_row, known.add(rival_target_row));
  }
  const question = async ([row, candidates]) => {
    const name = await source.nameOf(row);
    const names = await Promise.all([...candidates].map((candidate) => target.nameOf(candidate)));
    const choices = names.map((partner, index) => {
      const pick = () => ([source.input.value, target.input.value] = [name, partner]);
      return button(index ? String(partner) : `${partner} (this answer)`, pick);
    });
    const words = ["Which is the partner of ", element("strong", {}, name), "?"];
    return element("li", {}, element("span", {}, words), choices);
  };
  return Promise.all([...partners].map(question));
}

// A field for one row of a view: its id, or its number where the view has no ids.
class Picker {
  constructor(job, view, signal) {
    this.view = view;
    this.title = viewTitle(job, view);
    this.find = async (query) => (await getMatches(job, { view, ...query }, signal)).rows;
    const list = element("datalist", { id: `rows-of-${view}` });
    const suggest = async () => {
      const search = this.input.value.trim();
      const rows = await this.find({ search, limit: SUGGESTIONS }).catch(() => []);
      if (search !== this.input.value.trim()) return;
      show(
        list,
        rows.map((row) => element("option", { value: row.source })),
      );
    };
    const field = { list: list.id, required: true, autocomplete: "off", autocapitalize: "off" };
    this.input = element("input", { ...field, oninput: suggest });
    this.node = element("label", {}, element("span", {}, `row of ${this.title}`), this.input, list);
  }

  async nameOf(row) {
    return (await this.find({ offset: row, limit: 1 }))[0].source;
  }

  // The service would skip a misspelt id, so it is looked up first.
  async reference() {
    const text = this.input.value.trim();
    const rows = await this.find({ search: text, limit: SUGGESTIONS });
    const found = rows.find((row) => String(row.source).trim() === text);
    if (!found) throw new Error(`${this.title} has no row “${text}”.`);
    return found.source === found.source_row ? found.source : String(found.source);
  }
}
