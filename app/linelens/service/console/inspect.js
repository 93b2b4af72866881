// The view in which a frame is tried.

import { json, request } from "./api.js";
import { drawHistogram } from "./charts.js";
import { byId, confirmed, element, fillSelect, reporting, showError, shown } from "./dom.js";
import { CallForm } from "./form.js";
import { asCurl, asRecipe } from "./snippets.js";
import { Table, asRow } from "./table.js";
import { Viewer } from "./viewer.js";

const HINTS = {
  pan: "Drag to move, scroll to zoom, click to select.",
  region: "Drag the region to search.",
  calibrate: "Drag a line along something of known length.",
};
const SUFFIXES = { json: "json", csv: "csv", overlay: "png" };

const viewer = new Viewer(byId("picture"));
const other = new Viewer(byId("other-picture"), viewer.view);
const table = new Table(byId("table"));
let form, file, isSample, running, last;
let rows = [];

async function open(chosen, sample = false) {
  running?.abort();
  const response = await request("/preview", {}, { method: "POST", body: chosen });
  const size = response.headers.get("X-Frame-Size").split(",").map(Number);
  const image = await createImageBitmap(await response.blob());
  // A region and a scale hold for one frame size only.
  if (String(size) !== String(viewer.size) && file) for (const name of ["roi", "mm_per_px"]) form.field(name).value = "";
  [file, isSample] = [chosen, sample];
  for (const each of [other, viewer]) each.setFrame(image, size);
  byId("empty").hidden = true;
  await run();
}

async function openSample() {
  const name = byId("method").value === "grid" ? "el" : byId("task").value;
  await open(new File([await (await request(`/samples/${name}`)).blob()], `${name}.png`), true);
}

async function run() {
  if (!file) throw new Error("Choose a frame first: drop a file, or use a generated sample.");
  running?.abort();
  const { signal } = (running = new AbortController());
  const [{ path }, query, compared] = [form.task, form.query(), byId("compare").value];
  const call = (options) => json(path, { ...options, masks: "polygon", frame_id: file.name }, { method: "POST", body: file, signal });
  showError("");
  show(null, null);
  byId("status").textContent = "Working…";
  try {
    const [reply, second] = await Promise.all([call(query), compared ? call(form.query(compared)) : null]);
    last = { path, query, reply };
    show(reply, second);
  } finally {
    if (!signal.aborted) byId("status").textContent = "";
  }
}

function flattened(value, prefix = "") {
  if (value === null || typeof value !== "object" || Array.isArray(value)) return [[prefix, value]];
  if ("median" in value) return [[prefix, `${value.mean} ± ${Number(value.std.toPrecision(3))}`]];
  return Object.entries(value).flatMap(([name, part]) => flattened(part, prefix ? `${prefix}.${name}` : name));
}

function show(reply, second) {
  const caption = (each) => (each ? `${each.frame_id} · ${each.method}: ${each.count} found in ${Math.round(each.timings_ms.analyse)} ms` : "");
  byId("caption").textContent = caption(reply);
  byId("other-caption").textContent = caption(second);
  other.canvas.parentNode.hidden = !byId("compare").value;
  viewer.region = other.region = form.field("roi").value.split(",").map(Number);
  viewer.setComponents(reply?.components ?? []);
  other.setComponents(second?.components ?? []);
  table.setRows((rows = (reply?.components ?? []).map(asRow)));
  byId("warnings").replaceChildren(...(reply?.warnings ?? []).map(({ message }) => element("li", {}, message)));
  const facts = reply ? flattened({ count: reply.count, ...reply.summary }) : [];
  byId("summary").replaceChildren(...facts.flatMap(([name, value]) => [element("dt", {}, name), element("dd", {}, shown(value))]));
  const numbers = Object.keys(rows[0] ?? {}).filter((name) => typeof rows[0][name] === "number" && !["id", "score"].includes(name));
  if (reply) fillSelect(byId("measure"), numbers);
  showHistogram();
  for (const button of document.querySelectorAll("[data-download], #as-curl, #as-recipe")) button.disabled = !reply;
}

function showHistogram() {
  const name = byId("measure").value;
  drawHistogram(byId("histogram"), name, rows.map((row) => row[name]).filter(Number.isFinite));
}

function useTool(tool) {
  viewer.tool = other.tool = tool;
  byId("hint").textContent = HINTS[tool];
  for (const button of document.querySelectorAll("[data-tool]")) button.ariaPressed = String(button.dataset.tool === tool);
}

async function setRegion({ detail: { from, to } }) {
  const edges = [Math.min, Math.max].flatMap((pick) =>
    [0, 1].map((axis) => Math.min(Math.max(Math.round(pick(from[axis], to[axis])), 0), viewer.size[axis])),
  );
  form.field("roi").value = edges.join(",");
  useTool("pan");
  await run();
}

async function calibrate({ detail: { from, to } }) {
  if (!(await confirmed(byId("length-dialog")))) return;
  const pixels = Math.hypot(to[0] - from[0], to[1] - from[1]);
  form.field("mm_per_px").value = Number((byId("length").valueAsNumber / pixels).toPrecision(5));
  useTool("pan");
  await run();
}

async function download(format) {
  const response = await request(last.path, { ...last.query, format, frame_id: file.name }, { method: "POST", body: file });
  const href = URL.createObjectURL(await response.blob());
  element("a", { href, download: `${file.name.replace(/\.\w+$/, "")}-result.${SUFFIXES[format]}` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

async function copy(text, title) {
  // The clipboard is closed to pages served over plain HTTP from another machine.
  const isCopied = await navigator.clipboard?.writeText(text).then(() => true, () => false);
  byId("text-title").textContent = `${title}. ${isCopied ? "It is on the clipboard." : "Copy it from here."}`;
  byId("text").value = text;
  byId("text-dialog").showModal();
  byId("text").select();
}

export async function startInspectView() {
  const [schema, { models }] = await Promise.all([json("/openapi.json"), json("/models")]);
  form = new CallForm(schema, models);
  const on = (target, type, handler) => target.addEventListener(type, reporting(handler));
  on(byId("file"), "change", ({ target }) => target.files[0] && open(target.files[0]));
  on(byId("sample"), "click", openSample);
  on(document, "dragover", (event) => event.preventDefault());
  on(document, "drop", (event) => (event.preventDefault(), event.dataTransfer.files[0] && open(event.dataTransfer.files[0])));
  on(byId("call"), "submit", (event) => (event.preventDefault(), run()));
  on(byId("call"), "change", ({ target }) => {
    if (file && byId("call").reportValidity()) return isSample && ["task", "method"].includes(target.id) ? openSample() : run();
  });
  for (const each of [viewer, other]) {
    on(each, "region", setRegion);
    on(each, "calibrate", calibrate);
  }
  for (const source of [viewer, table]) {
    on(source, "pick", ({ detail: id }) => (viewer.mark([id], source === table), table.select(id)));
  }
  on(byId("fit"), "click", () => viewer.fit());
  on(byId("show"), "change", ({ target }) => {
    for (const each of [viewer, other]) Object.assign(each, { showsResult: target.checked }).redraw();
  });
  on(byId("measure"), "change", showHistogram);
  for (const button of document.querySelectorAll("[data-tool]")) on(button, "click", () => useTool(button.dataset.tool));
  for (const button of document.querySelectorAll("[data-download]")) on(button, "click", () => download(button.dataset.download));
  on(byId("as-curl"), "click", () => copy(asCurl(last.path, last.query, file.name), "The call"));
  on(byId("as-recipe"), "click", () => copy(asRecipe(last.query, last.reply), "Save this as NAME.toml in the recipes folder"));
  useTool("pan");
  show(null, null);
}
