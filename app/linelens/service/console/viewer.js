// A frame with its components, under zoom and pan.

import { surface } from "./dom.js";

const MOST_NUMBERS = 600;
const PAN_KEYS = { ArrowLeft: [40, 0], ArrowRight: [-40, 0], ArrowUp: [0, 40], ArrowDown: [0, -40] };

function outlineOf(component) {
  const path = new Path2D();
  const polygons = component.polygons ?? [{ exterior: component.rotated_box.corners, holes: [] }];
  for (const ring of polygons.flatMap(({ exterior, holes }) => [exterior, ...holes])) {
    ring.forEach(([x, y], index) => (index ? path.lineTo(x, y) : path.moveTo(x, y)));
    path.closePath();
  }
  return path;
}

export class Viewer extends EventTarget {
  image = null;
  size = [1, 1];
  shapes = [];
  marked = new Set();
  region = null;
  tool = "pan";
  showsResult = true;
  #drag = null;
  #still = null;
  #settling = 0;
  #isDue = false;

  /** Viewers that share a `view` move together. */
  constructor(canvas, view = { scale: 1, x: 0, y: 0, viewers: [] }) {
    super();
    Object.assign(this, { canvas, view });
    view.viewers.push(this);
    new ResizeObserver(() => (view.isMoved ? this.redraw() : this.fit())).observe(canvas);
    canvas.addEventListener("wheel", (event) => {
      event.preventDefault();
      this.#zoom(Math.exp(-event.deltaY / 500), event.offsetX, event.offsetY);
    });
    canvas.addEventListener("pointerdown", (event) => {
      canvas.setPointerCapture(event.pointerId);
      this.#drag = { from: this.#point(event), to: this.#point(event), travel: 0 };
    });
    canvas.addEventListener("pointermove", (event) => this.#move(event));
    canvas.addEventListener("pointerup", () => this.#release());
    canvas.addEventListener("keydown", (event) => this.#press(event));
  }

  setFrame(image, size) {
    Object.assign(this, { image, size, shapes: [] });
    this.fit();
  }

  setComponents(components) {
    this.shapes = components.map((component) => ({ component, path: outlineOf(component) }));
    this.marked = new Set();
    this.redraw();
  }

  mark(ids, reveal = false) {
    this.marked = new Set(ids);
    const [x, y] = this.shapes[ids[0] - 1]?.component.center ?? [];
    const [left, top, right, bottom] = this.#visible();
    if (reveal && (x < left || x > right || y < top || y > bottom)) {
      this.#pan(((left + right) / 2 - x) * this.view.scale, ((top + bottom) / 2 - y) * this.view.scale);
    }
    this.#show();
  }

  fit() {
    const { clientWidth: width, clientHeight: height } = this.canvas;
    if (!width) return;
    const scale = Math.min(width / this.size[0], height / this.size[1]);
    const [x, y] = [(width - scale * this.size[0]) / 2, (height - scale * this.size[1]) / 2];
    Object.assign(this.view, { scale, x, y, isMoved: false });
    this.view.viewers.forEach((viewer) => viewer.redraw());
  }

  redraw() {
    this.#still = null;
    this.#show();
  }

  #point({ offsetX, offsetY }) {
    return [(offsetX - this.view.x) / this.view.scale, (offsetY - this.view.y) / this.view.scale];
  }

  #visible() {
    const { clientWidth: offsetX, clientHeight: offsetY } = this.canvas;
    return [...this.#point({ offsetX: 0, offsetY: 0 }), ...this.#point({ offsetX, offsetY })];
  }

  #zoom(wanted, x, y) {
    const factor = Math.min(Math.max(this.view.scale * wanted, 0.005), 64) / this.view.scale;
    this.view.scale *= factor;
    this.#pan((x - this.view.x) * (1 - factor), (y - this.view.y) * (1 - factor));
  }

  // While the view moves, the last drawing is only shifted; thousands of outlines are drawn once it rests.
  #pan(right, down) {
    Object.assign(this.view, { x: this.view.x + right, y: this.view.y + down, isMoved: true });
    for (const viewer of this.view.viewers) {
      clearTimeout(viewer.#settling);
      viewer.#settling = setTimeout(() => viewer.redraw(), 120);
      viewer.#show();
    }
  }

  #press(event) {
    const middle = [this.canvas.clientWidth / 2, this.canvas.clientHeight / 2];
    if (event.ctrlKey || event.metaKey) return;
    if (event.key in PAN_KEYS) this.#pan(...PAN_KEYS[event.key]);
    else if ("+=-".includes(event.key)) this.#zoom(event.key === "-" ? 0.8 : 1.25, ...middle);
    else if (event.key === "0") this.fit();
    else return;
    event.preventDefault();
  }

  #move(event) {
    if (!this.#drag) return;
    const { from } = this.#drag;
    const to = (this.#drag.to = this.#point(event));
    this.#drag.travel += Math.hypot(to[0] - from[0], to[1] - from[1]) * this.view.scale;
    if (this.tool === "pan") this.#pan((to[0] - from[0]) * this.view.scale, (to[1] - from[1]) * this.view.scale);
    else this.#show();
  }

  #release() {
    const drag = this.#drag;
    this.#drag = null;
    if (!drag || !this.image) return;
    if (drag.travel > 4) this.dispatchEvent(new CustomEvent(this.tool, { detail: drag }));
    else this.dispatchEvent(new CustomEvent("pick", { detail: this.#idAt(...drag.from) }));
    this.#show();
  }

  #idAt(x, y) {
    const context = new OffscreenCanvas(1, 1).getContext("2d");
    const reach = 4 / this.view.scale;
    context.lineWidth = 2 * reach;
    const near = this.shapes.filter(
      ({ component: { box } }) => x > box[0] - reach && y > box[1] - reach && x < box[2] + reach && y < box[3] + reach,
    );
    const inside = near.find(({ path }) => context.isPointInPath(path, x, y, "evenodd"));
    return (inside ?? near.find(({ path }) => context.isPointInStroke(path, x, y)))?.component.id;
  }

  #show() {
    if (this.#isDue) return;
    this.#isDue = true;
    requestAnimationFrame(() => {
      this.#isDue = false;
      const { context, width, height } = surface(this.canvas);
      if (!this.image || !width || !height) return;
      const { scale, x, y } = this.view;
      context.transform(scale, 0, 0, scale, x, y);
      context.imageSmoothingEnabled = scale < 3;
      context.drawImage(this.image, 0, 0, ...this.size);
      this.#still ??= this.#outlines(context.getTransform());
      const [left, top, right, bottom] = this.#still.box;
      if (this.showsResult) context.drawImage(this.#still.layer, left, top, right - left, bottom - top);
      this.#drawMarks(context, scale);
    });
  }

  #outlines(transform) {
    const layer = new OffscreenCanvas(this.canvas.width, this.canvas.height);
    const context = layer.getContext("2d");
    const { scale } = this.view;
    const box = this.#visible();
    const seen = this.shapes.filter(({ component: { box: own } }) => own[2] > box[0] && own[3] > box[1] && own[0] < box[2] && own[1] < box[3]);
    context.setTransform(transform);
    context.lineWidth = 1 / scale;
    for (const { component, path } of seen) {
      const hue = (component.id * 137.5) % 360;
      context.fillStyle = `hsl(${hue} 90% 55% / ${component.label === "superpixel" ? 0 : 0.28})`;
      context.strokeStyle = `hsl(${hue} 95% 65%)`;
      context.fill(path, "evenodd");
      context.stroke(path);
    }
    Object.assign(context, { font: `${11 / scale}px system-ui`, textAlign: "center", textBaseline: "middle" });
    Object.assign(context, { fillStyle: "#ffe94d", strokeStyle: "#000", lineWidth: 2.5 / scale, lineJoin: "round" });
    for (const { component } of seen.length > MOST_NUMBERS ? [] : seen) {
      if (component.rotated_box.length * scale < 22) continue;
      context.strokeText(component.id, ...component.center);
      context.fillText(component.id, ...component.center);
    }
    return { layer, box };
  }

  #drawMarks(context, scale) {
    Object.assign(context, { strokeStyle: "#fff", fillStyle: "#ff3b3080", lineWidth: 2.5 / scale });
    for (const id of this.marked) {
      const path = this.shapes[id - 1]?.path ?? new Path2D();
      context.fill(path, "evenodd");
      context.stroke(path);
    }
    Object.assign(context, { strokeStyle: "#ffc933", lineWidth: 2 / scale });
    const drawn = this.#drag && [...this.#drag.from, ...this.#drag.to];
    const [x0, y0, x1, y1] = (this.tool === "region" && drawn) || this.region || [];
    context.strokeRect(x0, y0, x1 - x0, y1 - y0);
    if (this.tool === "calibrate" && drawn) context.stroke(new Path2D(`M${drawn.join(" ")}`));
  }
}
