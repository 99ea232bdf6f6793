// Sets of 3-d points on a canvas, with lines between partners. Dragging turns them.

import { COLOURS, element, range } from "./dom.js";
import { turner } from "./geometry.js";

const MARGIN = 14;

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
    this.#canvas.onpointerdown = (event) => this.#canvas.setPointerCapture(event.pointerId);
    this.#canvas.onpointermove = (event) =>
      event.buttons && !this.flat ? this.#turn(event) : this.#point(event);
    this.#canvas.onpointerleave = () => (this.#tip.hidden = true);
    const observer = new ResizeObserver(() => this.#draw());
    observer.observe(this.node);
    signal.addEventListener("abort", () => observer.disconnect());
  }

  // `colourOf(set, row)` is a place in the palette, or -1 for grey.
  restyle(colourOf, showLinks) {
    Object.assign(this, { colourOf, showLinks });
    this.#draw();
  }

  #turn({ movementX, movementY }) {
    this.#yaw += movementX / 120;
    this.#pitch += movementY / 120;
    this.#tip.hidden = true;
    this.#draw();
  }

  #point({ offsetX, offsetY }) {
    let best = { distance: 10 };
    this.#pixels.forEach((pixels, set) =>
      pixels.forEach(([x, y], row) => {
        const distance = Math.hypot(x - offsetX, y - offsetY);
        if (distance < best.distance) best = { distance, set, row, x, y };
      }),
    );
    this.#tip.hidden = best.row === undefined;
    if (this.#tip.hidden) return;
    this.#tip.textContent = this.describe(best.set, best.row);
    Object.assign(this.#tip.style, { left: `${best.x}px`, top: `${best.y}px` });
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
    const style = getComputedStyle(this.node);
    const grey = style.getPropertyValue("--faint");
    const palette = range(COLOURS).map((index) => style.getPropertyValue(`--colour-${index}`));
    this.#pixels = this.#layOut(width, height);
    if (this.showLinks) this.#drawLinks(pen, grey);
    this.#drawPoints(pen, (set, row) => palette[this.colourOf(set, row)] ?? grey);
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

  #drawLinks(pen, colour) {
    Object.assign(pen, { strokeStyle: colour, globalAlpha: 0.45, lineWidth: 0.7 });
    pen.beginPath();
    for (const [set, row, otherSet, otherRow] of this.links) {
      pen.moveTo(...this.#pixels[set][row]);
      pen.lineTo(...this.#pixels[otherSet][otherRow]);
    }
    pen.stroke();
  }

  // Sets take turns, row by row, so that none hides another.
  #drawPoints(pen, colourOf) {
    const longest = Math.max(...this.#pixels.map((pixels) => pixels.length));
    const radius = Math.max(1.3, Math.min(3.5, (this.apart ? 45 : 55) / Math.sqrt(longest)));
    pen.globalAlpha = 0.8;
    for (let row = 0; row < longest; row++) {
      this.#pixels.forEach((pixels, set) => {
        if (row >= pixels.length) return;
        pen.fillStyle = colourOf(set, row);
        pen.beginPath();
        pen.arc(...pixels[row], radius, 0, 2 * Math.PI);
        pen.fill();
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
