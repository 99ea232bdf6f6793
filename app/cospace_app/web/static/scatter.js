// Sets of 3-d points on a canvas, with lines between partners. Dragging turns them.

import { element } from "./dom.js";
import { turner } from "./geometry.js";
import { GREY } from "./palette.js";

// In pixels: around the points, from a pointer to the point that it names, and a tap's tremor.
const MARGIN = 14;
const REACH = { mouse: 10, finger: 28 };
const SHAKE = 5;

export class Scatter {
  #canvas = element("canvas", { role: "img", "aria-label": "Scatter plot of the rows" });
  #tip = element("span", { class: "tip", hidden: true });
  #yaw = 0;
  #pitch = 0;
  #pixels = [];

  // With `apart`, each set has a cell of its own. `describe(set, row)` names a point.
  constructor(sets, { links, describe, signal, apart = false }) {
    Object.assign(this, { sets, links, describe, apart });
    this.flat = sets.every((set) => set.every((point) => point[2] === 0));
    this.node = element(
      "div",
      { class: this.flat ? "scatter" : "scatter turns" },
      this.#canvas,
      this.#tip,
    );
    if (!this.flat) [this.#yaw, this.#pitch] = [0.45, 0.2];
    this.#followPointer();
    const observer = new ResizeObserver(() => this.#draw());
    observer.observe(this.node);
    signal.addEventListener("abort", () => observer.disconnect());
  }

  // `colourOf(set, row)` is a CSS colour, and `markerOf(set)` an SVG path.
  restyle({ colourOf, markerOf, showLinks }) {
    Object.assign(this, { colourOf, markerOf, showLinks });
    this.#draw();
  }

  // A finger cannot hover, so a press names a point too, and the name stays when it lifts.
  #followPointer() {
    let last;
    this.#canvas.onpointerdown = (event) => {
      this.#canvas.setPointerCapture(event.pointerId);
      this.#point((last = event));
    };
    this.#canvas.onpointermove = (event) => {
      if (!event.buttons || !last || this.flat) return this.#point(event);
      const [right, down] = [event.clientX - last.clientX, event.clientY - last.clientY];
      if (last.type === "pointerdown" && Math.hypot(right, down) < SHAKE) return;
      this.#turn(right, down);
      last = event;
    };
    this.#canvas.onpointerleave = ({ pointerType }) => {
      if (pointerType === "mouse") this.#tip.hidden = true;
    };
  }

  #turn(right, down) {
    this.#yaw += right / 120;
    this.#pitch += down / 120;
    this.#tip.hidden = true;
    this.#draw();
  }

  #point({ offsetX, offsetY, pointerType }) {
    let best = { distance: pointerType === "mouse" ? REACH.mouse : REACH.finger };
    this.#pixels.forEach((pixels, set) =>
      pixels.forEach(([x, y], row) => {
        const distance = Math.hypot(x - offsetX, y - offsetY);
        if (distance < best.distance) best = { distance, set, row, x, y };
      }),
    );
    this.#tip.hidden = best.row === undefined;
    if (this.#tip.hidden) return;
    this.#tip.textContent = this.describe(best.set, best.row);
    const room = this.node.clientWidth - this.#tip.offsetWidth;
    const left = Math.max(0, Math.min(room, best.x - this.#tip.offsetWidth / 2));
    Object.assign(this.#tip.style, { left: `${left}px`, top: `${best.y}px` });
  }

  #draw() {
    const { clientWidth: width, clientHeight: height } = this.node;
    if (!width) return;
    Object.assign(this.#canvas, {
      width: width * devicePixelRatio,
      height: height * devicePixelRatio,
    });
    const pen = this.#canvas.getContext("2d");
    pen.scale(devicePixelRatio, devicePixelRatio);
    this.#pixels = this.#layOut(width, height);
    if (this.showLinks) this.#drawLinks(pen);
    this.#drawPoints(pen);
  }

  #layOut(width, height) {
    const turned = this.sets.map((set) => set.map(turner(this.#yaw, this.#pitch)));
    if (!this.apart) return turned.map(fitter(turned.flat(), [0, 0, width, height]));
    const across = Math.ceil(Math.sqrt(turned.length));
    const [wide, high] = [width / across, height / Math.ceil(turned.length / across)];
    const cell = (index) => [
      (index % across) * wide,
      Math.floor(index / across) * high,
      wide,
      high,
    ];
    return turned.map((set, index) => fitter(set, cell(index))(set));
  }

  #drawLinks(pen) {
    Object.assign(pen, { strokeStyle: GREY, globalAlpha: 0.45, lineWidth: 0.7 });
    pen.beginPath();
    for (const [set, row, otherSet, otherRow] of this.links) {
      pen.moveTo(...this.#pixels[set][row]);
      pen.lineTo(...this.#pixels[otherSet][otherRow]);
    }
    pen.stroke();
  }

  // Sets take turns, row by row, so that none hides another.
  #drawPoints(pen) {
    const longest = Math.max(...this.#pixels.map((pixels) => pixels.length));
    const radius = Math.max(1.3, Math.min(3.5, (this.apart ? 45 : 55) / Math.sqrt(longest)));
    const markers = this.sets.map((_, set) => new Path2D(this.markerOf(set)));
    const size = radius * devicePixelRatio;
    pen.globalAlpha = 0.8;
    for (let row = 0; row < longest; row++) {
      this.#pixels.forEach((pixels, set) => {
        if (row >= pixels.length) return;
        const [x, y] = pixels[row];
        pen.setTransform(size, 0, 0, size, x * devicePixelRatio, y * devicePixelRatio);
        pen.fillStyle = this.colourOf(set, row);
        pen.fill(markers[set]);
      });
    }
  }
}

// Maps points into a box, at one scale for both axes.
function fitter(points, [left, top, width, height]) {
  const [[x0, x1], [y0, y1]] = [0, 1].map((axis) => {
    const values = points.map((point) => Math.max(-1, Math.min(1, point[axis])));
    return [Math.min(...values), Math.max(...values)];
  });
  const scale = Math.min(
    (width - 2 * MARGIN) / (x1 - x0 || 1e-9),
    (height - 2 * MARGIN) / (y1 - y0 || 1e-9),
  );
  const place = ([x, y]) => [
    left + width / 2 + scale * (x - (x0 + x1) / 2),
    top + height / 2 - scale * (y - (y0 + y1) / 2),
  ];
  return (set) => set.map(place);
}
