// Brings matrices down to three coordinates for drawing.

import { range } from "./dom.js";

const ROUNDS = 12;
const FIT_ROWS = 600;

const rowsOf = ({ rows, columns, values }) =>
  range(rows).map((row) => values.subarray(row * columns, (row + 1) * columns));

// The matrices share one frame and fit in the unit ball. Up to three columns are kept as they
// are; of more, the principal axes are taken.
export function toPoints(matrices) {
  const sets = matrices.map(rowsOf);
  const all = sets.flat();
  const centre = mean(all);
  const step = Math.ceil(all.length / FIT_ROWS);
  const fitted = all.filter((_, row) => row % step === 0).map((row) => centred(row, centre));
  const axes = centre.length > 3 ? principalAxes(fitted) : null;
  const place = (row) => range(3).map((axis) => (axes ? dot(row, axes[axis]) : (row[axis] ?? 0)));
  const points = sets.map((set) => set.map((row) => place(centred(row, centre))));
  const radii = points
    .flat()
    .map((point) => Math.hypot(...point))
    .sort((a, b) => a - b);
  // A few far outliers must not shrink everything else to a dot.
  const radius =
    Math.min(radii.at(-1), 1.3 * radii[Math.floor(0.99 * (radii.length - 1))]) || radii.at(-1) || 1;
  return points.map((set) => set.map((point) => point.map((value) => value / radius)));
}

export function turner(yaw, pitch) {
  const [cosYaw, sinYaw, cosPitch, sinPitch] = [
    Math.cos(yaw),
    Math.sin(yaw),
    Math.cos(pitch),
    Math.sin(pitch),
  ];
  return ([x, y, z]) => [
    cosYaw * x + sinYaw * z,
    cosPitch * y - sinPitch * (cosYaw * z - sinYaw * x),
  ];
}

function principalAxes(rows) {
  let axes = range(3).map((axis) =>
    rows[0].map((_, column) => Math.sin((axis + 1) * (column + 1) ** 2)),
  );
  for (let round = 0; round < ROUNDS; round++) {
    const next = axes.map((axis) => new Float64Array(axis.length));
    for (const row of rows) axes.forEach((axis, index) => add(next[index], row, dot(row, axis)));
    axes = orthonormal(next);
  }
  return axes;
}

function orthonormal(axes) {
  axes.forEach((axis, index) => {
    // Twice, because once leaves rounding noise where the data has fewer than three axes.
    for (const earlier of [...axes.slice(0, index), ...axes.slice(0, index)])
      add(axis, earlier, -dot(axis, earlier));
    const length = Math.sqrt(dot(axis, axis)) || 1;
    axis.forEach((value, column) => (axis[column] = value / length));
  });
  return axes;
}

function mean(rows) {
  const sum = new Float64Array(rows[0].length);
  for (const row of rows) add(sum, row, 1 / rows.length);
  return sum;
}

function centred(row, centre) {
  const moved = Float64Array.from(row);
  add(moved, centre, -1);
  return moved;
}

function add(sum, row, factor) {
  for (let column = 0; column < sum.length; column++) sum[column] += factor * row[column];
}

function dot(left, right) {
  let sum = 0;
  for (let column = 0; column < left.length; column++) sum += left[column] * right[column];
  return sum;
}
