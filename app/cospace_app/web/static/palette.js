// A colour and a marker for any number of things. All suit a light page and a dark one.

import { element, shape } from "./dom.js";
import { count } from "./words.js";

export const GREY = "#8d96aa";
// prettier-ignore
const FIRST_COLOURS = [
  "#4a6ff0", "#f2762e", "#17a884", "#d6479b", "#8e62e0",
  "#d9a514", "#2aaee0", "#dc4446", "#7fae2a", "#9c6b4a",
];
const GOLDEN_ANGLE = 137.5;
// Paths of radius about 1: a disc, a cross, a triangle, a square and a diamond.
const MARKERS = [
  "M-1 0a1 1 0 1 0 2 0a1 1 0 1 0 -2 0",
  "M-.35-1.4h.7v1.05h1.05v.7h-1.05v1.05h-.7v-1.05h-1.05v-.7h1.05z",
  "M0-1.4L1.3 .9H-1.3z",
  "M-.9-.9h1.8v1.8h-1.8z",
  "M0-1.3L1.3 0L0 1.3L-1.3 0z",
];
const LONGEST_LEGEND = 40;

export const marker = (index) => MARKERS[index % MARKERS.length];

export function colour(index) {
  const lightness = [0.56, 0.68, 0.8][index % 3];
  return FIRST_COLOURS[index] ?? `oklch(${lightness} 0.15 ${(index * GOLDEN_ANGLE) % 360})`;
}

export function legend(names, { colourOf = colour, markerOf = () => marker(0) } = {}) {
  const swatch = (index) =>
    shape(
      "svg",
      { class: "swatch", viewBox: "-1.4 -1.4 2.8 2.8" },
      shape("path", { d: markerOf(index), fill: colourOf(index) }),
    );
  const listed = names.slice(0, LONGEST_LEGEND);
  return element(
    "p",
    { class: "legend" },
    listed.map((name, index) => element("span", {}, swatch(index), name)),
    names.length > listed.length && `and ${count(names.length - listed.length)} more`,
  );
}
