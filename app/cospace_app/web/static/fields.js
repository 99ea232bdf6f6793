// Form fields made from the JSON Schema of an option class. An empty field leaves the default.

import { element } from "./dom.js";

export function fields(schema, without = []) {
  const shown = Object.entries(schema).filter(([name]) => !without.includes(name));
  const controls = shown.map(([name, spec]) => ({ name, spec, input: control(spec) }));
  const nodes = controls.map(({ name, spec, input }) =>
    element(
      "label",
      { title: spec.description },
      element("span", {}, name.replaceAll("_", " ")),
      input,
    ),
  );
  const values = () => {
    const given = controls.filter(({ input }) => input.value !== "");
    return Object.fromEntries(
      given.map(({ name, spec, input }) => [name, parse(spec, input.value)]),
    );
  };
  return { nodes, values };
}

const mainKind = (spec) => spec.anyOf?.[0] ?? spec;

function control(spec) {
  const kind = mainKind(spec);
  const usual = String(spec.default ?? "auto");
  const choices = kind.type === "boolean" ? ["true", "false"] : kind.enum;
  if (!choices) return element("input", { placeholder: usual, size: 4 });
  const others = choices.filter((choice) => choice !== usual);
  const options = others.map((choice) => element("option", {}, choice));
  return element("select", {}, element("option", { value: "" }, usual), options);
}

// What is not JSON is sent as it was typed, and the service names the fault.
function parse(spec, text) {
  if (mainKind(spec).type === "string") return text;
  try {
    return JSON.parse(text.includes(",") && !text.includes("[") ? `[${text}]` : text);
  } catch {
    return text;
  }
}
