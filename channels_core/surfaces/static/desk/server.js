/** Asking the server, once or for as long as a screen is open. */

import { AgentClient, isRefusal } from "../client/http.js";
import { t, translated } from "./words.js";

const PATIENCE = 20_000;

export const client = new AgentClient({ url: "api" });
/** Tells of `tick`, `online`, `offline` and `signedout`. */
export const link = new EventTarget();

/** Have every open screen look again now. */
export const refresh = () => link.dispatchEvent(new Event("tick"));
new Worker(new URL("ticker.js", import.meta.url)).onmessage = refresh;
document.addEventListener("visibilitychange", refresh);

/** The JSON at a path, or null if there is nothing new. @param {string} path
 * @param {Record<string, string | number | null | undefined>} [query] */
export async function get(path, query = {}) {
  const given = Object.entries(query).filter(([, value]) => value);
  const search = new URLSearchParams(given.map(([name, value]) => [name, `${value}`]));
  const signal = AbortSignal.timeout(PATIENCE);
  const response = await client.request(`${path}?${search}`, { signal });
  return response.status === 204 ? null : response.json();
}

/** @param {string} path @param {object} [json] */
export const post = (path, json = {}) =>
  client.request(path, { signal: AbortSignal.timeout(PATIENCE) }, json).finally(refresh);

/** Call `look` now and at each tick, one call at a time, until the signal aborts.
 * Returns a function that asks for another look at once.
 * @param {() => Promise<unknown>} look @param {AbortSignal} signal
 * @param {{ hidden?: boolean }} [options] Whether to go on in a hidden tab. */
export function watch(look, signal, { hidden = false } = {}) {
  let [busy, owed] = [false, false];
  const run = async () => {
    owed = busy;
    if (busy || signal.aborted || (document.hidden && !hidden)) return;
    busy = true;
    try {
      await look();
      link.dispatchEvent(new Event("online"));
    } catch (error) {
      const out = isRefusal(error) && error.status === 401;
      link.dispatchEvent(new Event(out ? "signedout" : "offline"));
      owed = false;
    }
    busy = false;
    if (owed) run();
  };
  link.addEventListener("tick", run, { signal });
  run();
  return run;
}

/** An error, in words for staff. @param {unknown} error */
export const reasonOf = (error) =>
  (isRefusal(error) && translated(error.message)) ||
  t("The server didn't answer. Please try again.");
