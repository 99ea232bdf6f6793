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
  node.append(...children.flat(Infinity).filter((child) => child != null && child !== false));
  return node;
}

export const byId = (id) => document.getElementById(id);
export const count = (number) => number.toLocaleString("en");
export const range = (length) => Array.from({ length }, (_, index) => index);

export function rounded(number) {
  const ordinary = number === 0 || (Math.abs(number) >= 1e-3 && Math.abs(number) < 1e6);
  return ordinary ? String(Number(number.toPrecision(3))) : number.toExponential(1);
}

export function card(title, tools, ...content) {
  const heading = element("header", {}, element("h2", {}, title), tools);
  return element("section", { class: "card" }, heading, content);
}

export const COLOURS = 10;

export function legend(names) {
  const swatch = (index) => element("i", { class: `swatch colour-${index % COLOURS}` });
  const entries = names.map((name, index) => element("span", {}, swatch(index), name));
  return element("p", { class: "legend" }, entries);
}
