// Form fields made from the JSON Schema of an option class. An empty field leaves the default.

import { element } from "./dom.js";
import { spaced } from "./words.js";

const NUMBER = /^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/i;

export class Fields {
  #controls;

  constructor(schema, values = {}) {
    const help = element("p", { class: "muted help" });
    this.#controls = Object.entries(schema).map(([name, spec]) => {
      const input = control(spec, values[name]);
      const onfocusin = () => (help.textContent = spec.description?.replaceAll("`", "") ?? "");
      const title = element("span", {}, spaced(name));
      const label = element("label", { title: spec.description, onfocusin }, title, input);
      return { name, spec, input, label };
    });
    const labels = this.#controls.map(({ label }) => label);
    this.node = element("div", { class: "fields" }, labels, help);
  }

  get values() {
    const given = this.#controls.filter(({ input, label }) => input.value && !label.hidden);
    return Object.fromEntries(
      given.map(({ name, spec, input }) => [name, parse(spec, input.value)]),
    );
  }

  set(field, value) {
    this.#controls.find(({ name }) => name === field).input.value = value;
  }

  // A hidden field counts as empty.
  showOnly(wanted) {
    for (const { name, input, label } of this.#controls) label.hidden = !wanted(name, input.value);
  }

  // Shows in the empty fields what the service chose for them.
  suggest(chosen) {
    for (const { name, spec, input } of this.#controls) {
      input.placeholder = String(chosen[name] ?? spec.default ?? "auto");
    }
  }
}

const forms = (spec) => spec.anyOf ?? [spec];
const takes = (spec, ...types) => forms(spec).some((form) => types.includes(form.type));

function control(spec, value) {
  const usual = String(spec.default ?? "auto");
  const choices = takes(spec, "boolean") ? ["true", "false"] : forms(spec)[0].enum;
  if (!choices) {
    const text = Array.isArray(value) ? JSON.stringify(value) : value;
    return element("input", { placeholder: usual, size: 4, value: text, autocapitalize: "off" });
  }
  const options = choices
    .filter((choice) => choice !== usual)
    .map((choice) => element("option", { selected: choice === String(value) }, choice));
  return element("select", {}, element("option", { value: "" }, usual), options);
}

// What cannot be read is sent as it was typed, and the service names the fault.
function parse(spec, text) {
  if (takes(spec, "string")) return text;
  if (takes(spec, "boolean")) return text === "true";
  const single = takes(spec, "number", "integer");
  if (single && typeof number(text) === "number") return number(text);
  if (!takes(spec, "array")) return text;
  try {
    if (text.startsWith("[")) return JSON.parse(text);
  } catch {
    // A list that is not quite JSON, such as [.7, 1], is read like one without brackets.
  }
  const entries = text.replace(/^\[|\]$/g, "").split(/[,;]/);
  return entries.map((entry) => (/^\s*0\d/.test(entry) ? entry.trim() : number(entry)));
}

// Also .7, 70% and 0,7. Any other comma might separate thousands.
function number(text) {
  const digits = text.trim().replace(/^0,/, "0.").replace(/\s*%$/, "e-2");
  return NUMBER.test(digits) ? Number(digits) : text.trim();
}
