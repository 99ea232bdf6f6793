// One input of the form. A file uploads at once, and shows how it was read or why it could not be.

import { getJson } from "./api.js";
import { button, element, show } from "./dom.js";
import { Fields } from "./fields.js";
import { count, counted } from "./words.js";

// Read options that an ordinary file does not need. They wait behind a link.
const RARE = /^(format|encoding|separator|decimal|header|skip_rows|pairs|weight_column|row_limit)$/;

export function sendFile(file, options = {}, signal = null) {
  const query = new URLSearchParams({ filename: file.name, ...options });
  const headers = { "Content-Type": "application/octet-stream" };
  return getJson(`v1/datasets?${query}`, { method: "POST", body: file, headers, signal });
}

export function chooseFile(use) {
  const onchange = ({ target }) => use({ file: target.files[0] });
  element("input", { type: "file", onchange }).click();
}

// `origin` is {file}, with its `entry` if it was dropped, or {dataset, filename} from a job.
// It may have a `reading`, the read options to start from.
// `onRead` is called whenever the reading has changed.
export class Upload {
  status = element("p");
  dataset = null;
  busy = true;
  #all = button("More read settings", () => this.#showSettings(true), { class: "link" });
  #latest = new AbortController();
  #reading;

  constructor(origin, schemas, onRead = () => {}) {
    Object.assign(this, {
      origin,
      schemas,
      onRead,
      fields: new Fields(schemas.read, origin.reading),
    });
    this.fields.node.addEventListener("change", () => this.#read());
    this.settings = element("div", {}, this.fields.node, this.#all);
    this.#showSettings(false);
    this.#read();
  }

  get filename() {
    return this.origin.file?.name ?? this.origin.filename;
  }

  replace(origin) {
    this.origin = origin;
    this.#read();
  }

  abort() {
    this.#latest.abort();
  }

  // The id of a dataset that holds the file as it is now.
  async ready() {
    await this.#reading;
    const path = this.dataset && `v1/datasets/${this.dataset.id}`;
    const held = path && (await getJson(path).catch(() => null));
    if (!held || (await this.#hasChanged())) await this.#read();
    if (this.dataset) return this.dataset.id;
    throw new Error(`${this.filename} could not be read. Its card above says why.`);
  }

  #read() {
    this.abort();
    const { signal } = (this.#latest = new AbortController());
    const say = (dataset, look, ...words) => {
      this.dataset = dataset;
      show(this.status, words).className = look;
    };
    const finish = (...outcome) => {
      if (signal.aborted) return;
      this.busy = false;
      say(...outcome);
      this.#showSettings(false);
      this.onRead();
    };
    this.busy = true;
    // A click on Run can start this, by leaving a field. The button must not move from under it.
    this.status.style.minHeight = `${this.status.offsetHeight}px`;
    say(null, "muted", "Reading …");
    const choose = () => chooseFile((origin) => this.replace(origin));
    const again = button("Choose it again", choose, { class: "link" });
    return (this.#reading = this.#send(signal).then(
      (dataset) => finish(dataset, "muted", describe(dataset)),
      (error) => finish(null, "error", error.message, " ", error.stale && again),
    ));
  }

  async #send(signal) {
    const { origin } = this;
    if (!origin.file) return getJson(`v1/datasets/${origin.dataset}`, { signal });
    // A browser reads a changed file only if it was dropped, or is chosen anew.
    if (origin.entry) origin.file = await reopened(origin);
    if (await unreadable(origin.file)) {
      throw Object.assign(new Error("This file has changed on disk, or moved."), { stale: true });
    }
    return sendFile(origin.file, this.fields.values, signal);
  }

  // A file that is only gone leaves its upload as good as it was.
  async #hasChanged() {
    const fault = this.origin.file && (await unreadable(this.origin.file));
    return Boolean(fault) && fault.name !== "NotFoundError";
  }

  // A refusal names the options that would settle it.
  #showSettings(all) {
    const read = this.dataset?.read ?? {};
    const applying = this.schemas.formats[read.format];
    const offered = (name) =>
      this.#all.hidden
        ? !applying || applying.includes(name)
        : applying?.includes(name) && !RARE.test(name);
    const named = this.dataset ? [] : this.status.textContent.split(/\W+/);
    this.settings.hidden = !this.origin.file;
    this.#all.hidden ||= all;
    this.fields.showOnly((name, value) => value || offered(name) || named.includes(name));
    this.fields.suggest(read);
  }
}

const reopened = ({ entry, file }) => new Promise((use) => entry.file(use, () => use(file)));

// The error that reading a file gives, or null.
const unreadable = (file) =>
  file
    .slice(0, 1)
    .arrayBuffer()
    .then(
      () => null,
      (error) => error,
    );

function describe(dataset) {
  const size = dataset.has_pairs
    ? counted(dataset.rows, "pair")
    : `${count(dataset.rows)} × ${count(dataset.columns)}`;
  const extras = ["ids", "labels", "weights", "groups"].filter((extra) => dataset[`has_${extra}`]);
  return [[size, ...extras].join(", ") + ".", ...(dataset.read?.notes ?? [])].join(" ");
}
