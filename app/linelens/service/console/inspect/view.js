// The view in which a frame is tried.

import { forms, methodOf, taskOf } from "../parts/catalogue.js";
import { histograms, summaryTable } from "../parts/figures.js";
import { plainMessage, progress, warningList } from "../parts/messages.js";
import { calibrationEntries, drawableOptions, methodChoice, optionEntries } from "../parts/options.js";
import { componentTable, select } from "../parts/table.js";
import { asText } from "../parts/values.js";
import { viewer } from "../picture/viewer.js";
import { button, checkbox, choice, filePicker, labelled, toggle } from "../shell/controls.js";
import { h } from "../shell/dom.js";
import { keepButtons } from "./keep.js";
import { calibrate, choose, chooseTask, follow, inspect } from "./state.js";

const drop = ([file]) => choose(file);

const results = () => (inspect.compared ? [inspect.result, inspect.comparison] : [inspect.result]);
const listed = () => results().at(inspect.listsCompared ? -1 : 0);

function settings() {
  const { call, compared } = inspect;
  const methods = [["", "nothing"], ...taskOf(call).methods.map(({ name }) => name)];
  return h(
    "aside.settings",
    h(
      "div.buttons",
      filePicker("Open a frame", drop, { id: "file" }),
      button("Use a sample", () => choose(null)),
    ),
    h(
      "div.options",
      labelled(
        "Task",
        choice(
          call.task,
          forms.value.tasks.map(({ name }) => name),
          chooseTask,
          { name: "task", title: taskOf(call).description },
        ),
      ),
      methodChoice(call),
      labelled(
        "Compare with",
        choice(compared, methods, (name) => (inspect.compared = name), { name: "compare" }),
      ),
    ),
    h("h2", "Keep"),
    keepButtons(),
    h("h2", "Calibration"),
    calibrationEntries(inspect.calibration, calibrate),
    h("h2", "Options"),
    optionEntries(call),
  );
}

function caption(remote) {
  const [frame, reply] = [inspect.frame.value, remote.value?.reply];
  const method = remote === inspect.result ? methodOf(inspect.call).name : inspect.compared;
  const scale = reply?.calibration ? `${asText(reply.calibration.mm_per_px)} mm a pixel` : "in pixels";
  const found = reply && `: ${reply.count} found in ${Math.round(reply.timings_ms.analyse)} ms, ${scale}`;
  return h("figcaption", frame && [h("b", method, found), " · ", frame.name]);
}

function picture(remote, subject) {
  const { frame, drawing, call, calibration, showsResult } = inspect;
  const findings = remote.value;
  const pick = (shape) => {
    inspect.listsCompared = remote === inspect.comparison;
    if (findings) select(findings, shape);
  };
  const scene = {
    frame: frame.value,
    ...drawing.scene(call.options, calibration),
    ...(showsResult && { findings, selected: findings?.selected }),
  };
  const message = inspect.source ? progress(frame, remote) : plainMessage("Drop a frame here, or use a sample.");
  const id = remote === inspect.result ? "picture" : "other-picture";
  return h("figure", caption(remote), viewer(id, scene, { ...drawing.handlers(subject, pick), message }));
}

function calibrationSetAside() {
  const { setAside, frame } = inspect;
  if (!setAside || !frame.value) return null;
  const fits = String(setAside.size) === String(frame.value.size);
  return h(
    "p#set-aside.remark",
    "The last frame's calibration is not applied, since the camera may have moved. ",
    fits && button("It has not: apply it", () => calibrate(setAside.calibration)),
  );
}

function stage() {
  const { frame, call, drawing, showsResult } = inspect;
  const setOptions = (options) => (call.options = options);
  const { lens } = inspect.calibration;
  const subject = frame.value && { size: frame.value.size, options: call.options, lens, setOptions, calibrate };
  return h(
    "section.stage",
    { ariaLabel: "Picture" },
    drawing.toolbar(
      subject,
      drawableOptions(call),
      checkbox("Show result", showsResult, (isOn) => (inspect.showsResult = isOn)),
    ),
    h(
      "div.pictures",
      results().map((remote) => picture(remote, subject)),
    ),
    calibrationSetAside(),
  );
}

function figures() {
  const all = results()
    .map(({ value }) => value)
    .filter(Boolean);
  const replies = all.map(({ reply }) => reply);
  return h(
    "section.figures",
    { ariaLabel: "Figures" },
    warningList(replies.flatMap(({ warnings }) => warnings)),
    h("h2", "Summary"),
    all.length > 0 && [summaryTable(replies), histograms(all, inspect.measure, (name) => (inspect.measure = name))],
  );
}

function components() {
  const tab = (name, isCompared) =>
    toggle(name, inspect.listsCompared === isCompared, () => (inspect.listsCompared = isCompared));
  const tabs = inspect.compared && h("div.tabs", tab(methodOf(inspect.call).name, false), tab(inspect.compared, true));
  return h("section.lower", tabs, componentTable(listed().value));
}

function page() {
  if (!forms.value) return h("main.waiting", progress(forms));
  return h("main#inspect", settings(), stage(), components(), figures());
}

export const inspectView = { title: "Inspect", follow, page, drop };
