// Drawing regions and calibrations on a frame.

import { asText, fromText } from "../parts/values.js";
import { button, primary, toggle } from "../shell/controls.js";
import { ask } from "../shell/dialogs.js";
import { h } from "../shell/dom.js";
import { rounded } from "../shell/format.js";
import { boxCorners } from "./paint.js";

const LEAST_POLYGON_CORNERS = 3;

const millimetres = (name, label) => ({ name, label, type: "number", min: "0.000001", step: "any", required: true });

/**
 * A tool `drags` a box or a line, or takes a number of `taps`. It is offered where its `option` exists.
 * `apply` gets the points and the subject: a frame's `size`, its `options`, `setOptions` and `calibrate`.
 */
const TOOLS = [
  { name: "Move", hint: "Drag to move, scroll or pinch to zoom, tap to select." },
  {
    name: "Region",
    hint: "Drag the box to search.",
    option: "roi",
    drags: "box",
    apply: (points, { size, options, setOptions }) => setOptions({ ...options, roi: boxOf(points, size) }),
  },
  {
    name: "Polygon",
    hint: "Tap the corners of the region to search.",
    option: "roi",
    taps: Infinity,
    apply: (points, { size, options, setOptions }) =>
      setOptions({ ...options, roi: points.map((point) => pixelCorner(point, size)) }),
  },
  {
    name: "Exclude",
    hint: "Drag a box to leave out.",
    option: "exclude",
    drags: "box",
    apply(points, { size, options, setOptions }) {
      const shapes = [options.exclude, boxOf(points, size)].map(asText).filter(Boolean);
      setOptions({ ...options, exclude: fromText(shapes.join("|")) });
    },
  },
  {
    name: "Calibrate",
    hint: "Drag a line along something of known length.",
    option: "mm_per_px",
    drags: "line",
    async apply([[x0, y0], [x1, y1]], { calibrate }) {
      const answer = await ask({
        title: "Calibrate",
        fields: [millimetres("length", "The line's real length, in mm")],
        confirm: "Calibrate",
      });
      if (answer) calibrate({ mm_per_px: rounded(answer.length / Math.hypot(x1 - x0, y1 - y0), 5) });
    },
  },
  {
    name: "Plane",
    hint: "Tap the corners of a rectangle of known size, clockwise from its top left.",
    option: "plane",
    taps: 4,
    async apply(points, { calibrate, lens }) {
      const fields = [millimetres("width", "Its width, in mm"), millimetres("height", "Its height, in mm")];
      const answer = await ask({ title: "Calibrate by a rectangle", fields, confirm: "Calibrate" });
      if (answer)
        calibrate({
          plane: points.flat().map((value) => rounded(value, 6)),
          plane_mm: [answer.width, answer.height].map(Number),
          ...(lens && { lens }), // It belongs to the camera, whatever the plane.
        });
    },
  },
];

const pixelCorner = (point, size) => point.map((value, axis) => Math.min(Math.max(Math.round(value), 0), size[axis]));

function boxOf(ends, size) {
  const [[xa, ya], [xb, yb]] = ends.map((point) => pixelCorner(point, size));
  if (xa === xb || ya === yb)
    throw new Error("That box holds nothing of the frame. Drag from one corner to the opposite one.");
  return [Math.min(xa, xb), Math.min(ya, yb), Math.max(xa, xb), Math.max(ya, yb)];
}

/** The boxes and polygons of an option, as far as it has been typed. */
function ringsOf(value, isExcluded) {
  const shapes = asText(value)
    .split("|")
    .map((shape) => shape.split(/[,;]/).map(Number));
  return shapes
    .filter((numbers) => numbers.length >= 4 && numbers.length % 2 === 0 && numbers.every(Number.isFinite))
    .map((numbers) => numbers.flatMap((x, index) => (index % 2 ? [] : [[x, numbers[index + 1]]])))
    .map((points) => ({ corners: points.length === 2 ? boxCorners(...points) : points, isExcluded }));
}

/** The tool in hand, and the corners tapped so far. */
export class Drawing {
  tool = TOOLS[0];
  corners = [];

  use(tool = TOOLS[0]) {
    Object.assign(this, { tool, corners: [] });
  }

  /** `offered` lists the options that may be drawn. */
  toolbar(subject, offered, ...more) {
    const tools = TOOLS.filter(({ option }) => !option || offered.includes(option));
    const isOpen = this.tool.taps === Infinity;
    return h(
      "div.buttons.toolbar",
      { role: "toolbar", ariaLabel: "Picture tools" },
      tools.map((tool) =>
        toggle(tool.name, tool === this.tool, () => this.use(tool), {
          key: tool.name,
          title: tool.hint,
          disabled: !subject,
        }),
      ),
      more,
      subject &&
        this.tool.apply &&
        h(
          "div.hint",
          this.tool.hint,
          isOpen &&
            primary("Finish", () => this.#finish(this.corners, subject), {
              disabled: this.corners.length < LEAST_POLYGON_CORNERS,
            }),
          button("Cancel", () => this.use()),
        ),
    );
  }

  /** What a viewer's scene needs, to show the subject's regions and what is being drawn. */
  scene(options, calibration) {
    const rings = [
      ...ringsOf(options.roi),
      ...ringsOf(options.exclude, true),
      ...ringsOf(calibration?.plane),
      { corners: [...this.corners] },
    ];
    return { rings, drags: this.tool.drags };
  }

  /** A viewer's handlers. A tap that draws nothing calls `select` with the shape there. */
  handlers(subject, select) {
    const onTap = (point, shape) => {
      if (!this.tool.taps) return select(shape);
      this.corners.push(point);
      return this.corners.length === this.tool.taps && this.#finish(this.corners, subject);
    };
    return { onTap, onDrawn: (ends) => this.#finish(ends, subject) };
  }

  async #finish(points, subject) {
    const { apply } = this.tool;
    this.use();
    await apply(points, subject);
  }
}
