// Small SVG charts.

import { element, range, shape } from "./dom.js";
import { colour, legend } from "./palette.js";
import { count, rounded } from "./words.js";

const [WIDTH, HEIGHT] = [300, 124];
const [LEFT, RIGHT, TOP, BOTTOM] = [50, WIDTH - 6, 8, HEIGHT - 20];
const BINS = 20;

// `series` maps names to values. The vertical axis covers them all, and `include`.
export function lineChart(series, include = []) {
  const lines = Object.entries(series).filter(([, values]) => values.length);
  const everything = [...include, ...lines.flatMap(([, values]) => values)];
  const [low, high] = [Math.min(...everything), Math.max(...everything)];
  const steps = Math.max(...lines.map(([, values]) => values.length));
  const x = (step) => between(LEFT, RIGHT, steps > 1 ? step / (steps - 1) : 0.5);
  const y = (value) => between(BOTTOM, TOP, high > low ? (value - low) / (high - low) : 0.5);
  const marks = lines.map(([, values], index) =>
    shape(
      "g",
      { color: colour(index) },
      shape("polyline", {
        points: values.map((value, step) => `${x(step)},${y(value)}`).join(" "),
      }),
      steps <= 30 &&
        values.map((value, step) => shape("circle", { cx: x(step), cy: y(value), r: 2.2 })),
    ),
  );
  const chart = frame(marks, [1, steps], [low, high].map(rounded));
  return element("div", {}, chart, lines.length > 1 && legend(lines.map(([name]) => name)));
}

// Of values from 0 to 1.
export function histogram(values) {
  const counts = range(BINS).fill(0);
  for (const value of values) counts[Math.min(BINS - 1, Math.floor(value * BINS))]++;
  const most = Math.max(...counts);
  const bars = counts.map((rows, bin) => {
    const [x, y] = [between(LEFT, RIGHT, bin / BINS), between(BOTTOM, TOP, rows / most)];
    return shape("rect", {
      color: colour(0),
      x,
      y,
      width: (RIGHT - LEFT) / BINS - 2,
      height: BOTTOM - y,
      rx: 1.5,
    });
  });
  return frame(bars, [0, 1], [0, count(most)]);
}

function frame(marks, [first, last], [low, high]) {
  const rule = (y) => shape("line", { x1: LEFT, x2: RIGHT, y1: y, y2: y });
  const text = (words, x, y, anchor) => shape("text", { x, y, "text-anchor": anchor }, words);
  return shape(
    "svg",
    {
      class: "chart",
      viewBox: `0 0 ${WIDTH} ${HEIGHT}`,
      role: "img",
      "aria-label": `From ${low} to ${high}`,
    },
    [TOP, (TOP + BOTTOM) / 2, BOTTOM].map(rule),
    text(high, LEFT - 7, TOP + 4, "end"),
    text(low, LEFT - 7, BOTTOM + 4, "end"),
    text(first, LEFT, HEIGHT - 3, "start"),
    text(last, RIGHT, HEIGHT - 3, "end"),
    marks,
  );
}

function between(start, end, share) {
  return start + share * (end - start);
}
