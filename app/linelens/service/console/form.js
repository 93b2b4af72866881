// The call's form, built from the OpenAPI schema.

import { byId, element, fillSelect } from "./dom.js";

const NOT_SHOWN = ["method", "masks", "format", "part", "pixel_format", "width", "height", "stride", "source", "part_id", "frame_id", "target"];

function control({ name, schema, "x-default": usual }, models) {
  const choices = models ?? schema.enum ?? (schema.type === "boolean" ? [true, false] : null);
  if (choices) {
    const select = element("select", { name });
    fillSelect(select, choices.map(String), usual === undefined ? "default" : `default (${usual})`);
    return select;
  }
  const input = element("input", { name, placeholder: usual ?? "" });
  if (schema.type !== "string") {
    Object.assign(input, { type: "number", step: schema.type === "integer" ? 1 : "any" });
    input.min = schema.minimum ?? schema.exclusiveMinimum ?? "";
    input.max = schema.maximum ?? schema.exclusiveMaximum ?? "";
  }
  return input;
}

export class CallForm {
  constructor(schema, models) {
    const operations = Object.entries(schema.paths).filter(([, { post }]) => post?.tags.includes("Inspection"));
    this.tasks = Object.fromEntries(operations.map(([path, { post }]) => [post.operationId, { path, ...post }]));
    this.models = models;
    fillSelect(byId("task"), Object.keys(this.tasks));
    byId("task").addEventListener("change", () => this.#showMethods());
    byId("method").addEventListener("change", () => this.#showOptions());
    this.#showMethods();
  }

  get task() {
    return this.tasks[byId("task").value];
  }

  field(name) {
    return byId("call").elements[name];
  }

  /** The options that have been set, and that the method takes. */
  query(method = byId("method").value) {
    const isOther = method !== byId("method").value;
    const taken = this.#parameters(method).map(({ name }) => name);
    // A model, or a threshold, means something else to another method.
    const fits = (name) => taken.includes(name) && !(isOther && ["model", "threshold"].includes(name));
    const set = [...new FormData(byId("call"))].filter(([name, value]) => value.trim() && fits(name));
    return { method, ...Object.fromEntries(set) };
  }

  #parameters(method) {
    return this.task.parameters.filter((each) => !NOT_SHOWN.includes(each.name) && (each["x-methods"]?.includes(method) ?? true));
  }

  #showMethods() {
    const methods = this.task.parameters.find(({ name }) => name === "method").schema.enum;
    for (const id of ["method", "compare"]) byId(id).replaceChildren();
    fillSelect(byId("method"), methods);
    fillSelect(byId("compare"), methods, "nothing");
    this.#showOptions(["roi", "mm_per_px"]);
  }

  #showOptions(kept) {
    const values = this.query();
    const models = (isClassifier) =>
      this.models.filter(({ task, kind }) => task === byId("task").value && (kind === "classifier") === isClassifier).map(({ name }) => name);
    const labels = this.#parameters(byId("method").value).map((parameter) => {
      const { name, description } = parameter;
      const input = control(parameter, { model: models(false), classifier: models(true) }[name]);
      const isKept = kept ? kept.includes(name) : !["model", "threshold"].includes(name);
      if (isKept && values[name]) input.value = values[name];
      return element("label", { title: description }, name, input);
    });
    byId("options").replaceChildren(...labels);
  }
}
