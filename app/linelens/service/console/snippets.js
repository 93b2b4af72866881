// The current call as a curl line or a recipe.

import { hasKey } from "./api.js";

const quoted = (text) => `'${text.replaceAll("'", "'\\''")}'`;

export function asCurl(path, query, fileName) {
  const address = new URL(`.${path}?${new URLSearchParams(query)}`, location.href);
  const key = hasKey() ? '-H "X-API-Key: $LINELENS_API_KEY" ' : "";
  return `curl ${key}--data-binary ${quoted(`@${fileName}`)} ${quoted(address.href)}`;
}

function tomlValue(text) {
  const parts = text.split(",").map((part) => part.trim());
  if (!parts.every((part) => part && Number.isFinite(Number(part)))) return /^(true|false)$/.test(text) ? text : JSON.stringify(text);
  return parts.length > 1 ? `[${parts.map(Number).join(", ")}]` : String(Number(text));
}

export function asRecipe({ mm_per_px: scale, ...options }, { task, image, count }) {
  const lines = [`task = "${task}"`, "", "[options]"];
  lines.push(...Object.entries(options).map(([name, value]) => `${name} = ${tomlValue(value)}`));
  if (scale) lines.push("", "[calibration]", `mm_per_px = ${tomlValue(scale)}`, `frame_size = [${image.width}, ${image.height}]`);
  const bounds = ["cracks", "defects"].includes(task) ? ["max = 0"] : [`min = ${count}`, `max = ${count}`];
  return [...lines, "", "# A first limit; change it and add more.", "[[limits]]", 'field = "count"', ...bounds, ""].join("\n");
}
