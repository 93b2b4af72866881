// The view in which a recipe is built, taught, corrected and released.

import { forms } from "../parts/catalogue.js";
import { summaryTable } from "../parts/figures.js";
import { plainMessage, progress, reasonList } from "../parts/messages.js";
import { drawableOptions } from "../parts/options.js";
import { componentTable, select } from "../parts/table.js";
import { viewer } from "../picture/viewer.js";
import { badge, button, checkbox, choice, markButtons, primary, toggle } from "../shell/controls.js";
import { h } from "../shell/dom.js";
import { go } from "../shell/route.js";
import { beginRecipe } from "./begin.js";
import { drafts, isEdited, nameOf } from "./drafts.js";
import { dropExamples, examplesPanel, markExample, removeExample } from "./examples.js";
import { followReplay, replayPanel } from "./replay.js";
import { calibrate, settings } from "./settings.js";
import * as state from "./state.js";
import { discard, followHistory, historyPanel, release } from "./versions.js";

const { build, draft, recipeName } = state;

const findings = () => build.trial.value?.findings[state.checkIndex()];

const TABS = {
  frames: { title: "Frames", panel: examplesPanel },
  components: { title: "Components", panel: () => componentTable(findings()) },
  replay: { title: "Replay", panel: replayPanel },
  history: { title: "History", panel: historyPanel },
};

function follow() {
  state.follow();
  followReplay();
  followHistory(!draft() || state.address().tab === "history");
}

function standing() {
  const running = build.running.value;
  if (build.job) return build.job;
  if (!running || !draft()) return "";
  if (running.hash !== draft().hash)
    return "The running version has changed since this draft began. Discard the draft, and edit that.";
  if (!running.hash) return "A draft. It is not on the line yet.";
  const fault = running.fault && `An edit of its file was refused: ${running.fault}`;
  return [isEdited(draft()) && "A draft.", `Version ${running.version} is running.`, fault].filter(Boolean).join(" ");
}

function recipeBar() {
  const { recipes, cannot_save: obstacle } = build.service.value;
  const names = [...new Set([...recipes.map(({ name }) => name), ...drafts.keys()])].sort();
  const disabled = !draft() || !isEdited(draft());
  const words = [standing(), obstacle].filter(Boolean).join(" ");
  return h(
    "div.buttons.recipe-bar",
    choice(recipeName(), [["", "Choose a recipe"], ...names], (name) => state.openRecipe(name), {
      name: "recipe",
      ariaLabel: "Recipe",
    }),
    button("New recipe", () => beginRecipe()),
    h("span#standing", { role: "status", title: words }, words),
    button("Discard", discard, { disabled }),
    primary("Release", release, { disabled: disabled || Boolean(obstacle) }),
  );
}

function pictureMessage() {
  if (!state.frameInSight())
    return (
      progress(build.examples) ?? plainMessage("Drop a frame of the part here, or open a result from the Line view.")
    );
  return progress(build.frame) ?? (build.trial.error ? null : progress(build.trial));
}

function frameBar() {
  const { example: id, result } = state.frameInSight() ?? {};
  const example = state.examples().find((each) => each.id === id);
  const actions = example && [
    markButtons(example.mark, (mark) => markExample(example, mark)),
    button("Remove", () => removeExample(example)),
  ];
  return h("div.buttons.frame-bar", h("span#frame-name", example?.name ?? (result && `Result ${result}`)), actions);
}

function stage() {
  const [check, { table }, { drawing, frame, showsResult }] = [state.currentCheck(), draft(), build];
  // Regions are in the reference's coordinates. In any other frame the part lies elsewhere.
  const isDrawable = !table.reference || state.frameInSight()?.example === (state.referenceExample()?.id ?? null);
  const setOptions = (options) => (check.options = options);
  const [options, lens] = [check.options ?? {}, table.calibration?.lens];
  const subject = frame.value && { size: frame.value.size, options, lens, setOptions, calibrate };
  const shown = showsResult && { findings: findings(), selected: findings()?.selected };
  const scene = {
    frame: frame.value,
    ...(isDrawable && drawing.scene(options, table.calibration)),
    ...shown,
  };
  const handlers = drawing.handlers(subject, (shape) => findings() && select(findings(), shape));
  const more = [
    !isDrawable && h("span.quiet", "Regions are drawn on the reference."),
    checkbox("Show result", showsResult, (isOn) => (build.showsResult = isOn)),
  ];
  return h(
    "section.stage",
    { ariaLabel: "Picture" },
    drawing.toolbar(subject, isDrawable ? drawableOptions(check) : [], more),
    viewer("build-picture", scene, { ...handlers, message: pictureMessage() }),
    frameBar(),
  );
}

function verdict() {
  const [{ value, error }, untaught] = [build.trial, state.untaughtCheck()];
  const retry = error && error.status !== 422 && button("Try again", () => build.trial.refresh());
  return h(
    "section.figures",
    { ariaLabel: "Verdict" },
    h(
      "div#verdict",
      { role: "status" },
      value && [badge(value.reply.verdict), reasonList(value.reply)],
      untaught && h("p.remark", `No verdict until the check ${nameOf(untaught)} is taught.`),
      error && h("p.remark", `No verdict. ${error.message} `, retry),
    ),
    findings()?.reply.summary && [h("h2", "Summary"), summaryTable([findings().reply])],
  );
}

function lower() {
  const shown = TABS[state.address().tab] ?? TABS.frames;
  const tabs = Object.entries(TABS).map(([tab, entry]) =>
    toggle(entry.title, entry === shown, () => go("build", { tab })),
  );
  return h("section.lower", h("div.tabs", tabs), { ...shown.panel(), key: shown.title });
}

function page() {
  const { service, running } = build;
  if (!forms.value || !service.value) return h("main.waiting", progress(forms, service));
  if (service.value.fault) return h("main.waiting", plainMessage(service.value.fault));
  if (draft()) return h("main#build", recipeBar(), settings(), stage(), lower(), verdict());
  const advice = running.value
    ? `No recipe ${recipeName()} is running.`
    : "Choose a recipe to correct, or begin a new one.";
  return h(
    "main#build-start",
    recipeBar(),
    h("div.viewer", progress(running) ?? plainMessage(advice)),
    running.value && historyPanel(),
  );
}

function drop(files) {
  if (!draft()) throw new Error("Choose a recipe, or begin a new one, and then drop its frames.");
  return dropExamples(files);
}

export const buildView = { title: "Build", follow, page, drop };
