// The form that starts a job.

import { button, byId, element, reporting, show } from "./dom.js";
import { PairsEntry, SetEntry } from "./entries.js";
import { Fields } from "./fields.js";
import { SIDES, submit } from "./requests.js";
import { chooseFile } from "./upload.js";
import { viewNames } from "./words.js";

const HINTS = {
  alignment:
    "Two or more sets whose rows are not paired. Sizes and dimensions may differ. One file with a group column will do too.",
  embedding: "Two or more views of the same objects: features, dissimilarities or graphs.",
};

export class JobForm {
  // A side that is removed leaves `null`, so that the other keeps its role.
  sets = [];
  #pairs = [];
  #options = {};
  #form = byId("new-job");
  #busy = false;
  #unused = false;
  #wasOneTable = false;

  constructor(schemas) {
    this.schemas = schemas;
    for (const kind of Object.keys(HINTS)) this.#options[kind] = new Fields(schemas[kind]);
    this.#form.onsubmit = reporting(byId("form-error"), (event) => this.#submit(event));
    for (const tab of this.#form.kind) tab.onchange = () => this.redraw();
    const choosers = { chooser: this.#addSet, "pairs-chooser": this.#addPairs };
    for (const [id, add] of Object.entries(choosers)) {
      byId(id).onchange = ({ target }) => {
        for (const file of target.files) add.call(this, { file });
        target.value = "";
      };
    }
    byId("swap").onclick = () => {
      this.sets.reverse();
      this.redraw();
    };
    this.#acceptDrops();
    this.redraw();
  }

  get #kind() {
    return this.#form.kind.value;
  }

  // Two sets are the source and the target, unless they have been given names.
  get #sided() {
    const named = this.sets.some((set) => set?.fields.values.name);
    return this.#kind === "alignment" && this.sets.length <= 2 && !named && !this.#oneTable;
  }

  // One table with a group column holds a set for each group.
  get #oneTable() {
    const grouped = this.sets.length === 1 && this.sets[0]?.upload.dataset?.has_groups;
    return this.#kind === "alignment" && Boolean(grouped);
  }

  get #names() {
    if (this.#sided) return SIDES;
    const usual = viewNames(this.sets.map((set) => set?.upload.filename ?? ""));
    return usual.map((name, index) => this.sets[index]?.fields.values.name ?? name);
  }

  // Takes over an earlier job's plan. A file that is here already stays, with its read settings.
  load({ kind, options, views, anchors }, filenames) {
    if (
      this.#unused &&
      this.sets.length &&
      !confirm("Replace the files in the form with this job's?")
    )
      return;
    const files = new Map(this.sets.map((set) => [set?.upload.dataset?.id, set?.upload]));
    this.#form.kind.value = kind;
    this.#options[kind] = new Fields(this.schemas[kind], options ?? {});
    this.sets = views.map(({ data, name, ...view }, index) => {
      const filename = filenames[index] ?? name;
      const origin = files.get(data)?.origin ?? { dataset: data, filename };
      const reading = files.get(data)?.fields.values;
      const fields = SIDES.includes(name) && views.length === 2 ? view : { name, ...view };
      return new SetEntry(this, { ...origin, reading }, fields);
    });
    const setOf = (name) => this.sets[views.findIndex((view) => view.name === name)];
    this.#pairs = anchors.map(
      ({ source, target, data }) =>
        new PairsEntry(this, { pairs: data }, [source, target].map(setOf)),
    );
    this.#unused = false;
    byId("options").parentNode.open = true;
    this.redraw();
    byId("form-error").textContent = options ? "" : "A canceled job keeps no options or pairs.";
    this.#form.scrollIntoView({ block: "nearest" });
  }

  remove(entry) {
    entry.upload?.abort();
    const sided = this.#sided;
    this.#pairs = this.#pairs.filter((other) => other !== entry);
    this.sets = this.sets.flatMap((other) => (other !== entry ? [other] : sided ? [null] : []));
    this.#changed();
  }

  asPairs(entry) {
    this.remove(entry);
    this.#addPairs({ ...entry.upload.origin, reading: entry.upload.fields.values });
  }

  redraw() {
    while (this.sets.at(-1) === null) this.sets.pop();
    const aligning = this.#kind === "alignment";
    if (!this.#sided) this.sets = this.sets.filter(Boolean);
    const stray = aligning && this.#strayPairs();
    if (stray) return this.asPairs(stray);
    if (!this.sets.some((set) => set?.upload.busy)) for (const set of this.sets) set?.guessKind();
    // The groups of one table have the same columns.
    if (this.#oneTable && !this.#wasOneTable) this.#options.alignment.set("shared_features", true);
    this.#wasOneTable = this.#oneTable;
    const [sided, names] = [this.#sided, this.#names];
    this.sets.forEach((set, index) => {
      const role = sided
        ? SIDES[index]
        : this.#oneTable
          ? "a set for each group"
          : aligning
            ? "set"
            : "view";
      set?.draw(role, { aligning, name: sided ? null : names[index] });
    });
    for (const pairs of this.#pairs) pairs.draw(this.sets, names);
    this.#showCards([
      ...this.sets.map((set, index) => set?.node ?? this.#gap(SIDES[index])),
      ...(aligning ? this.#pairs.map((pairs) => pairs.node) : []),
    ]);
    this.#showControls(aligning);
  }

  // Putting a node back would take the focus from its fields.
  #showCards(nodes) {
    const { children } = byId("files");
    const same = nodes.length === children.length && nodes.every((it, at) => it === children[at]);
    if (!same) show(byId("files"), nodes);
    const { node } = this.#options[this.#kind];
    if (!node.isConnected) show(byId("options"), node);
  }

  #showControls(aligning) {
    const total = this.sets.filter(Boolean).length;
    const missing = this.#sided && SIDES.find((_, index) => !this.sets[index]);
    const next = missing ? `the ${missing}` : `another ${aligning ? "set" : "view"}`;
    byId("kind-hint").textContent = HINTS[this.#kind];
    byId("drop-hint").textContent = total ? `Add ${next}` : "Drop files, or choose them";
    byId("drop").classList.toggle("slim", total >= 2);
    byId("pairs-drop").hidden = !aligning || total < 2 || (this.#sided && this.#pairs.length > 0);
    byId("swap").hidden = !this.#sided || total < 2;
    byId("run").disabled = this.#busy || (total < 2 && !this.#oneTable);
  }

  #gap(side) {
    const choose = () => chooseFile((origin) => this.#addSet(origin));
    return element("li", { class: "gap" }, button(`Choose the ${side}`, choose, { class: "link" }));
  }

  // A list of pairs that came in beside two tables is not a third set, unless it is called a graph.
  #strayPairs() {
    const read = this.sets.filter((set) => set?.upload.dataset);
    const lists = read.filter((set) => set.holdsPairs);
    return read.length - lists.length >= 2 && lists.find((set) => !set.fields.values.kind);
  }

  #addSet(origin) {
    const gap = this.sets.indexOf(null);
    this.sets[gap < 0 ? this.sets.length : gap] = new SetEntry(this, origin);
    this.#changed();
  }

  // Two sets have one list of pairs, so a new one replaces it.
  #addPairs(origin) {
    this.#pairs = [...(this.sets.length > 2 ? this.#pairs : []), new PairsEntry(this, origin)];
    this.#changed();
  }

  #changed() {
    this.#unused = true;
    byId("form-error").textContent = "";
    this.redraw();
  }

  #acceptDrops() {
    const mark = (over) => (event) => {
      event.preventDefault();
      byId("drop").classList.toggle("over", over);
    };
    document.addEventListener("dragover", mark(true));
    document.addEventListener("dragleave", mark(false));
    document.addEventListener("drop", (event) => {
      mark(false)(event);
      const add = byId("pairs-drop").contains(event.target) ? this.#addPairs : this.#addSet;
      for (const item of event.dataTransfer.items) {
        const [file, entry] = [item.getAsFile(), item.webkitGetAsEntry()];
        if (file && !entry?.isDirectory) add.call(this, { file, entry });
      }
    });
  }

  async #submit(event) {
    event.preventDefault();
    if (this.#busy) return;
    byId("run").disabled = this.#busy = true;
    try {
      await submit(await this.#plan());
      this.#unused = false;
    } finally {
      this.#busy = false;
      this.redraw();
    }
  }

  async #plan() {
    // A reading can turn a set into the known pairs, so the roles are taken after all have ended.
    await Promise.all(this.sets.map((set) => set.upload.ready()));
    const [kind, sets, names] = [this.#kind, [...this.sets], this.#names];
    const pairs = kind === "alignment" ? this.#pairs : [];
    const views = await Promise.all(sets.map((set) => set.view()));
    return {
      kind,
      options: { ...(this.#oneTable && { shared_features: false }), ...this.#options[kind].values },
      views: views.map((view, index) => ({ ...view, name: names[index] })),
      anchors: await Promise.all(pairs.map((entry) => entry.anchors(sets, names))),
    };
  }
}
