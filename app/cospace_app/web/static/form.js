// The form that starts a job.

import { getJson, postJson } from "./api.js";
import { byId } from "./dom.js";
import { fields } from "./fields.js";
import { Upload } from "./upload.js";

const ROLES = ["source", "target", "anchors"];
const HINTS = {
  alignment: "Two sets whose rows are not paired. Sizes and dimensions may differ.",
  embedding: "Two or more views of the same objects: features, dissimilarities or graphs.",
};

export class JobForm {
  #form = byId("new-job");
  #uploads = [];
  #busy = false;

  constructor(schemas) {
    this.schemas = schemas;
    this.#form.addEventListener("submit", (event) => {
      event.preventDefault();
      this.#submit();
    });
    for (const tab of this.#form.kind) tab.addEventListener("change", () => this.#showKind());
    byId("chooser").addEventListener("change", ({ target }) => {
      this.#add(target.files);
      target.value = "";
    });
    this.#acceptDrops();
    this.#showKind();
  }

  get #kind() {
    return this.#form.kind.value;
  }

  async runExample({ name, kind }) {
    const texts = await getJson(`web/examples/${name}`);
    this.#form.kind.value = kind;
    this.#uploads = [];
    this.#showKind();
    this.#add(Object.entries(texts).map(([filename, text]) => new File([text], filename)));
    await this.#submit();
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
      this.#add(event.dataTransfer.files);
    });
  }

  #add(files) {
    const remove = (upload) => {
      this.#uploads = this.#uploads.filter((other) => other !== upload);
      this.#showFiles();
    };
    this.#uploads.push(...Array.from(files, (file) => new Upload(file, this.schemas, remove)));
    this.#showFiles();
  }

  #showKind() {
    this.options = fields(this.schemas[this.#kind]);
    byId("options").replaceChildren(...this.options.nodes);
    byId("kind-hint").textContent = HINTS[this.#kind];
    this.#showFiles();
  }

  #showFiles() {
    const aligning = this.#kind === "alignment";
    const total = this.#uploads.length;
    this.#uploads.forEach((upload, index) => {
      upload.role.textContent = aligning ? (ROLES[index] ?? "extra") : "view";
      upload.viewFields.hidden = aligning;
    });
    byId("files").replaceChildren(...this.#uploads.map((upload) => upload.node));
    const next = aligning
      ? ["the source", "the target", "known pairs, if any"][total]
      : "another view";
    byId("drop-hint").textContent = total ? `Add ${next}` : "Drop files, or choose them";
    byId("drop").hidden = !next;
    byId("drop").classList.toggle("slim", total >= 2);
    const tooMany = aligning && total > ROLES.length;
    byId("form-error").textContent = tooMany
      ? "Align takes two files, and perhaps one of anchors."
      : "";
    byId("run").disabled = total < 2 || tooMany;
  }

  async #submit() {
    if (this.#busy) return;
    this.#busy = true;
    byId("form-error").textContent = "";
    try {
      const job = await postJson(
        `v1/${this.#kind}s`,
        await this.#request(this.#kind, [...this.#uploads]),
      );
      location.hash = job.id;
    } catch (error) {
      byId("form-error").textContent = error.message;
    } finally {
      this.#busy = false;
    }
  }

  async #request(kind, uploads) {
    const options = this.options.values();
    const datasets = await Promise.all(uploads.map((upload) => upload.dataset));
    if (datasets.includes(null))
      throw new Error("A file could not be read. Change its settings, or remove it.");
    const [source, target, anchors] = datasets.map((dataset) => dataset.id);
    if (kind === "alignment")
      return { source: { data: source }, target: { data: target }, anchors, ...options };
    const names = viewNames(uploads.map((upload) => upload.file.name));
    const views = uploads.map(({ view }, index) => ({
      name: names[index],
      data: datasets[index].id,
      ...view.values(),
    }));
    return { views, ...options };
  }
}

function viewNames(filenames) {
  const stems = filenames.map((name) =>
    name
      .replace(/\.\w+(\.gz)?$/, "")
      .replace(/[^\w-]+|^-/g, "_")
      .slice(0, 48),
  );
  const distinct = new Set(stems).size === stems.length && !stems.includes("");
  return distinct ? stems : stems.map((stem, index) => `${stem}_${index + 1}`);
}
