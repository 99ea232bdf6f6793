// Elements are built from nodes and never from HTML, so users' text stays text.

export function element(tag, attributes = {}, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

export function shape(tag, attributes = {}, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name.slice(2), value);
    else if (value !== false && value != null) node.setAttribute(name, value === true ? "" : value);
  }
  return show(node, children);
}

// Replaces a node's children. Lists are flattened, and `null` and `false` are left out.
export function show(node, ...children) {
  const present = children.flat(Infinity).filter((child) => child != null && child !== false);
  node.replaceChildren(...present);
  return node;
}

export const byId = (id) => document.getElementById(id);
export const range = (length) => Array.from({ length }, (_, index) => index);
export const muted = (...text) => element("p", { class: "muted" }, text);
export const alertLine = () => element("p", { class: "error", role: "alert" });

export function button(text, onclick, attributes = {}) {
  return element("button", { type: "button", onclick, ...attributes }, text);
}

export function card(title, tools, ...content) {
  const heading = element("header", {}, element("h2", {}, title), tools);
  return element("section", { class: "card", "aria-label": title }, heading, content);
}

// A column is {title, of(row), help, numeric}. One with nothing in it is left out.
export function table(columns, rows) {
  const used = columns.filter(({ of }) => rows.some((row) => of(row) != null));
  const head = used.map(({ title, help, numeric, sort }) =>
    element("th", { title: help, class: numeric && "number", "aria-sort": sort }, title),
  );
  const line = (row) =>
    used.map(({ of, numeric }) => element("td", { class: numeric && "number" }, of(row)));
  const grid = element(
    "table",
    {},
    element("thead", {}, element("tr", {}, head)),
    element(
      "tbody",
      {},
      rows.map((row) => element("tr", {}, line(row))),
    ),
  );
  return element("div", { class: "scrolls" }, grid);
}

// Makes a handler that says on `line` why `work` failed.
export function reporting(line, work) {
  return async (...parameters) => {
    line.textContent = "";
    try {
      await work(...parameters);
    } catch (error) {
      if (error.name !== "AbortError") line.textContent = error.message;
    }
  };
}
