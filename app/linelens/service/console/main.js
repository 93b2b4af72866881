import { byId, reporting } from "./dom.js";
import { startInspectView } from "./inspect.js";
import { followLine } from "./line.js";

function showView() {
  const view = location.hash === "#line" ? "line" : "inspect";
  for (const name of ["inspect", "line"]) {
    byId(`${name}-view`).hidden = name !== view;
    document.querySelector(`nav a[href="#${name}"]`).ariaCurrent = name === view ? "page" : null;
  }
}

addEventListener("hashchange", showView);
showView();
await reporting(async () => {
  await startInspectView();
  await followLine();
})();
