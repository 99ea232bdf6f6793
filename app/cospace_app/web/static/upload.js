// One chosen file: it uploads at once, and shows how it was read or why it could not be.

import { getJson } from "./api.js";
import { count, element } from "./dom.js";
import { fields } from "./fields.js";

export class Upload {
  #latest = new AbortController();

  constructor(file, schemas, onRemove) {
    this.file = file;
    this.read = fields(schemas.read);
    this.view = fields(schemas.view, ["name"]);
    this.role = element("span", { class: "role" });
    this.status = element("p");
    this.viewFields = element("div", { class: "fields" }, this.view.nodes);
    const readFields = element(
      "div",
      { class: "fields", onchange: () => this.send() },
      this.read.nodes,
    );
    const name = element("strong", { title: file.name }, file.name);
    const more = element("span", { class: "more" }, "settings");
    const summary = element("summary", {}, name, this.role, this.status, more);
    this.details = element("details", {}, summary, this.viewFields, readFields);
    const remove = () => {
      this.#latest.abort();
      onRemove(this);
    };
    const button = { type: "button", class: "remove", "aria-label": `Remove ${file.name}` };
    this.node = element(
      "li",
      {},
      this.details,
      element("button", { ...button, onclick: remove }, "×"),
    );
    this.send();
  }

  // `dataset` resolves to the dataset's record, or to null when the file was refused.
  send() {
    this.#latest.abort();
    const { signal } = (this.#latest = new AbortController());
    const query = new URLSearchParams({ filename: this.file.name, ...this.read.values() });
    const headers = { "Content-Type": "application/octet-stream" };
    this.#say("Reading …", "muted");
    this.dataset = getJson(`v1/datasets?${query}`, {
      method: "POST",
      body: this.file,
      headers,
      signal,
    }).then(
      (dataset) => {
        this.#say(describe(dataset), "muted");
        return dataset;
      },
      (error) => {
        if (!signal.aborted) this.#say(error.message, "error");
        return null;
      },
    );
  }

  #say(text, look) {
    this.status.textContent = text;
    this.status.className = look;
  }
}

function describe(dataset) {
  const size = dataset.has_pairs
    ? `${count(dataset.rows)} pairs`
    : `${count(dataset.rows)} × ${count(dataset.columns)}`;
  const extras = ["ids", "labels", "weights"].filter((extra) => dataset[`has_${extra}`]);
  return [[size, ...extras].join(", ") + ".", ...(dataset.read?.notes ?? [])].join(" ");
}
