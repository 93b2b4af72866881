import { surface } from "./dom.js";

const BINS = 20;
const MARGIN = 18;

/** Stacked bars: `columns` holds one count for each colour. */
export function drawBars(canvas, columns, colours, [firstLabel, lastLabel]) {
  const { context, width, height } = surface(canvas);
  const most = Math.max(1, ...columns.map((counts) => counts.reduce((a, b) => a + b)));
  const step = width / columns.length;
  columns.forEach((counts, index) => {
    let top = height - MARGIN;
    counts.forEach((count, layer) => {
      const rise = count && Math.max((count / most) * (height - 2 * MARGIN), 1);
      context.fillStyle = colours[layer];
      context.fillRect(index * step, (top -= rise), step - 1, rise);
    });
  });
  context.fillStyle = "#566273";
  context.fillRect(0, height - MARGIN, width, 1);
  context.fillText(`tallest: ${most}`, 0, 12);
  context.fillText(firstLabel, 0, height - 3);
  context.textAlign = "right";
  context.fillText(lastLabel, width, height - 3);
}

export function drawHistogram(canvas, name, values) {
  canvas.ariaLabel = `Histogram of ${name} over ${values.length} components`;
  if (!values.length) return void surface(canvas);
  const [low, high] = [Math.min, Math.max].map((pick) => values.reduce((a, b) => pick(a, b)));
  const columns = Array.from({ length: BINS }, () => [0]);
  for (const value of values) columns[Math.min(Math.floor(((value - low) / (high - low || 1)) * BINS), BINS - 1)][0] += 1;
  drawBars(canvas, columns, ["#1660ab"], [low, high]);
}
