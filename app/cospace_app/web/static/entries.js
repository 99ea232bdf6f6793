// The form's cards: one for each set, and one for each list of known pairs.
// `form` gives them the `schemas`, and takes `remove(entry)`, `asPairs(entry)` and `redraw()`.

import { button, element, muted, show } from "./dom.js";
import { Fields } from "./fields.js";
import { chooseFile, Upload } from "./upload.js";
import { counted } from "./words.js";

// The options of a view that belong to one kind. Any other is for every kind.
const KIND_OF = {
  metric: "features",
  graph_format: "graph",
  edge_weights: "graph",
  hop_cap: "graph",
  directed: "graph",
};

class Entry {
  name = element("strong");
  role = element("span", { class: "role" });

  build(form, status, ...settings) {
    const more = element("span", { class: "more" }, "settings");
    const summary = element("summary", {}, this.name, this.role, status, more);
    const replace = () => chooseFile((origin) => this.upload.replace(origin));
    const other = this.upload && button("Replace the file", replace, { class: "link" });
    this.remover = button("×", () => form.remove(this), { class: "remove" });
    this.node = element("li", {}, element("details", {}, summary, settings, other), this.remover);
  }

  draw(role, name = this.upload.filename) {
    this.role.textContent = role;
    this.name.textContent = this.name.title = name;
    this.remover.ariaLabel = `Remove ${name}`;
  }
}

export class SetEntry extends Entry {
  #attributes = element("div", { class: "attributes" });
  #features = null;

  // `view` holds the fields of an earlier request's view.
  constructor(form, origin, view = {}) {
    super();
    this.form = form;
    this.upload = new Upload(origin, form.schemas, () => form.redraw());
    this.fields = new Fields(form.schemas.view, view);
    this.fields.node.addEventListener("change", () => form.redraw());
    this.toPairs = button("Use as known pairs", () => form.asPairs(this), { class: "link" });
    const { status, settings } = this.upload;
    this.build(form, status, this.fields.node, this.#attributes, settings, this.toPairs);
    this.#setFeatures(view.features && { dataset: view.features, filename: "node features" });
  }

  // Pairs of row numbers look like points in a plane, so only their file's name can tell.
  get holdsPairs() {
    const { dataset, filename } = this.upload;
    return dataset.has_pairs || (dataset.columns === 2 && /pair|anchor/i.test(filename));
  }

  // A list of pairs of names can only be a graph's edges.
  guessKind() {
    if (this.upload.dataset?.has_pairs) this.fields.set("kind", "graph");
  }

  // A side of a two-set alignment has its role for a name.
  draw(role, { aligning, name }) {
    const { kind = "features" } = this.fields.values;
    super.draw(kind === "features" ? role : `${role} · ${kind}`);
    this.fields.showOnly((field) => (field === "name" ? name : (KIND_OF[field] ?? kind) === kind));
    this.fields.suggest({ name });
    this.#attributes.hidden = !(aligning && kind === "graph");
    const { has_pairs, columns } = this.upload.dataset ?? {};
    this.toPairs.hidden = !(aligning && (has_pairs || columns === 2));
  }

  async view() {
    const features = this.#attributes.hidden ? undefined : await this.#features?.ready();
    return { ...this.fields.values, data: await this.upload.ready(), features };
  }

  #setFeatures(origin) {
    this.#features = origin ? new Upload(origin, this.form.schemas) : null;
    const add = () => chooseFile((chosen) => this.#setFeatures(chosen));
    const action = origin
      ? button(`Remove ${this.#features.filename}`, () => this.#setFeatures(null), {
          class: "link",
        })
      : button("Add node features", add, { class: "link" });
    show(this.#attributes, this.#features?.status, action);
  }
}

export class PairsEntry extends Entry {
  #ends = ["first", "second"].map((end) => element("select", { "aria-label": `${end} column` }));
  #between = element("div", { class: "fields" }, this.#ends);

  // `origin` may also be {pairs}, those of an earlier job. `between` holds two of the form's sets.
  constructor(form, origin, between = []) {
    super();
    Object.assign(this, { pairs: origin.pairs, between });
    this.upload = origin.pairs ? null : new Upload(origin, form.schemas, () => form.redraw());
    this.#between.addEventListener("change", () => {
      this.between = this.#ends.map((end) => form.sets[end.value]);
    });
    const status = this.upload?.status ?? muted(counted(origin.pairs.length, "pair"));
    const first = origin.pairs?.slice(0, 5).map((pair) => muted(pair.join(" → ")));
    this.build(form, status, this.upload?.settings ?? first);
    this.node.append(this.#between);
  }

  draw(sets, names) {
    super.draw("known pairs", this.upload?.filename ?? "From the earlier job");
    const places = this.#places(sets);
    this.#between.hidden = sets.length <= 2 && places[0] === 0;
    this.#ends.forEach((end, side) => {
      const option = (name, value) =>
        element("option", { value, selected: value === places[side] }, name);
      show(end, names.map(option));
    });
  }

  async anchors(sets, names) {
    const [source, target] = this.#places(sets).map((place) => names[place]);
    return { source, target, data: this.pairs ?? (await this.upload.ready()) };
  }

  // Pairs stay with their sets when those change places. Otherwise they join the first two.
  #places(sets) {
    const places = this.between.map((set) => sets.indexOf(set));
    return places.length && !places.includes(-1) ? places : [0, 1];
  }
}
