import { byId, confirmed } from "./dom.js";

const KEY = "linelens-key";
let asking = null;

export const hasKey = () => Boolean(sessionStorage.getItem(KEY));

async function askForKey() {
  byId("key-prompt").textContent = hasKey() ? "That key is wrong. The service's key" : "The service's key";
  byId("key").value = "";
  if (!(await confirmed(byId("key-dialog")))) {
    throw new Error("This service needs its key, which it printed on its first start and keeps in its data folder.");
  }
  sessionStorage.setItem(KEY, byId("key").value.trim());
}

/** Fetches from the service, asking for the key when it is refused. Throws the service's own words. */
export async function request(path, query = {}, init = {}) {
  for (;;) {
    const key = sessionStorage.getItem(KEY) ?? "";
    const bytes = String.fromCharCode(...new TextEncoder().encode(key));
    const headers = { "X-Requested-With": "console", "X-API-Key": bytes };
    const response = await fetch(`.${path}?${new URLSearchParams(query)}`, { ...init, headers }).catch((error) => {
      throw error.name === "AbortError" ? error : new Error("The service does not answer. Is it still running?");
    });
    if (response.ok) return response;
    if (response.status !== 401) {
      const problem = await response.json().catch(() => ({}));
      throw new Error(problem.detail ?? `The service answered ${response.status}.`);
    }
    if (key === (sessionStorage.getItem(KEY) ?? "")) await (asking ??= askForKey().finally(() => (asking = null)));
  }
}

export const json = async (...call) => (await request(...call)).json();

export const picture = async (...call) => createImageBitmap(await (await request(...call)).blob());
