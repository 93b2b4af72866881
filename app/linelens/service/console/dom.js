// Users' text reaches the page only as text nodes, through these helpers.

export const byId = (id) => document.getElementById(id);

export function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

export function fillSelect(select, values, emptyLabel) {
  const chosen = select.value;
  const options = values.map((value) => new Option(value, value));
  select.replaceChildren(...(emptyLabel ? [new Option(emptyLabel, "")] : []), ...options);
  if (values.includes(chosen)) select.value = chosen;
}

export function shown(value) {
  if (value === null || value === undefined) return "–";
  return Array.isArray(value) ? String(value.length) : String(value);
}

/** Resolves to whether the dialog was confirmed. */
export function confirmed(dialog) {
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => resolve(dialog.returnValue === "ok"), { once: true });
  });
}

export function showError(message) {
  byId("error").textContent = message;
  byId("error").hidden = !message;
}

/** An event handler whose failure is shown in words. */
export function reporting(handler) {
  return async (event) => {
    try {
      await handler(event);
    } catch (error) {
      if (error.name !== "AbortError") showError(error.message);
    }
  };
}

/** A cleared 2D context in CSS pixels, sharp on dense screens. */
export function surface(canvas) {
  const { clientWidth: width, clientHeight: height } = canvas;
  canvas.width = width * devicePixelRatio;
  canvas.height = height * devicePixelRatio;
  const context = canvas.getContext("2d");
  context.scale(devicePixelRatio, devicePixelRatio);
  context.font = "12px system-ui";
  return { context, width, height };
}
