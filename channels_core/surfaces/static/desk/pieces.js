/** The small things that every screen has: icons, times, avatars, dialogs. */

import { arrange, button, drawIcon, el } from "../client/dom.js";
import { reasonOf } from "./server.js";
import { locale, t } from "./words.js";

/** @import { Child } from "../client/dom.js" */

/** How long after a tap the second of two may come. */
const SECOND_TAP = 1000;
const SIGNS = {
  inbox: "M3 11l2-7h10l2 7v5H3zM3 11h4l1 2h4l1-2h4",
  approvals: "M10 2.5l6 2.5v4.5c0 4-2.5 6.5-6 8-3.5-1.5-6-4-6-8V5zM7.5 10l2 2 3.5-4",
  overview: "M4 16v-5M10 16V4M16 16V8",
  campaigns: "M3 8v4h3l8 4V4L6 8zM17 8.5v3",
  scheduled: "M3.5 5h13v11.5h-13zM3.5 9h13M7 3v3M13 3v3",
  undelivered: "M10 3l8 14H2zM10 8.5v3.5M10 14.5v.01",
  search: "M9 3.5a5.5 5.5 0 1 0 .01 0M13 13l4 4",
  back: "M12 4l-6 6 6 6",
  details: "M10 3a7 7 0 1 0 .01 0M10 9.5v4M10 6.8v.01",
  more: "M4 10h.5M9.75 10h.5M15.5 10h.5",
  bell: "M5 14V9a5 5 0 0 1 10 0v5l1.5 1h-13zM8.5 17.5h3",
  leave: "M8 3H4v14h4M13 6l4 4-4 4M8 10h9",
};
const CHANNELS = new Map([
  ["whatsapp", "WhatsApp"],
  ["evolution", "WhatsApp"],
  ["slack", "Slack"],
  ["web", t("Web chat")],
]);

/** The server's clock, which a receptionist's computer may not agree with. */
export const clock = { ahead: 0, now: () => Date.now() + clock.ahead };

/** @param {keyof typeof SIGNS} name */
export const sign = (name) => drawIcon(SIGNS[name]);

/** @param {keyof typeof SIGNS} name @param {string} label @param {() => unknown} action */
export const signButton = (name, label, action) =>
  Object.assign(button(`round is-${name}`, action, sign(name)), { ariaLabel: label, title: label });

/** @param {string} channel */
export const channelName = (channel) =>
  CHANNELS.get(channel) ?? channel[0].toUpperCase() + channel.slice(1);

/** Such as "3 min" or "2 h 5 min". @param {string} since */
export function waited(since) {
  const minutes = Math.floor((clock.now() - Date.parse(since)) / 60_000);
  if (minutes < 60) return minutes < 1 ? "< 1 min" : `${minutes} min`;
  const hours = Math.floor(minutes / 60);
  return hours < 48
    ? `${hours} h ${minutes % 60} min`
    : t("{count} days", { count: Math.floor(hours / 24) });
}

/** @param {string} at */
export const timeOf = (at) => new Date(at).toLocaleTimeString(locale, { timeStyle: "short" });

/** @param {string} at */
export const dateOf = (at) =>
  new Date(at).toLocaleString(locale, { dateStyle: "medium", timeStyle: "short" });

/** The time if that was today, and otherwise the day. @param {string} at */
export function lately(at) {
  const today = new Date(at).toDateString() === new Date(clock.now()).toDateString();
  return today
    ? timeOf(at)
    : new Date(at).toLocaleDateString(locale, { month: "short", day: "numeric" });
}

/** Initials, in a colour that stays with the name. @param {string} name */
export function face(name) {
  const initials = (name.match(/(?<![\p{L}\p{M}])\p{L}/gu) ?? ["#"]).slice(0, 2).join("");
  const node = el("span", "face", { ariaHidden: "true" }, initials.toUpperCase());
  const hue = [...name].reduce((sum, each) => (sum * 31 + (each.codePointAt(0) ?? 0)) % 360, 7);
  node.style.setProperty("--hue", `${hue}`);
  return node;
}

/** @param {keyof typeof SIGNS} name @param {string} title @param {string} [text] */
export const nothing = (name, title, text = "") =>
  el("div", "nothing", {}, sign(name), el("p", "name", {}, title), el("p", "note", {}, text));

/** @param {string} conversation @param {Child[]} children */
export const linkTo = (conversation, ...children) =>
  el("a", "", { href: `#inbox/${conversation}` }, ...children);

/** @type {WeakMap<Element, Map<string, Element>>} */
const drawnIn = new WeakMap();

/** Fill an element, drawing only the items that have changed, so that focus and presses survive.
 * @template T @param {Element} parent @param {T[]} items @param {(item: T) => Element} draw */
export function redraw(parent, items, draw) {
  const before = drawnIn.get(parent);
  const now = new Map();
  for (const item of items) {
    const key = JSON.stringify(item);
    now.set(key, before?.get(key) ?? draw(item));
  }
  drawnIn.set(parent, now);
  arrange(parent, [...now.values()]);
}

/** Say something for a few seconds. @param {string} text */
export function toast(text) {
  const node = el("p", "toast", { role: "alert" }, text);
  document.querySelector(".toast")?.remove();
  document.body.append(node);
  setTimeout(() => node.remove(), 6000);
}

/** A button that is pressed once at a time, and says why if its action fails.
 * @param {string} className @param {string} label @param {() => Promise<unknown>} action */
export function act(className, label, action) {
  const node = el("button", `action ${className}`, { type: "button" }, label);
  node.onclick = async ({ detail }) => {
    if (detail > 1) return; // The second click of two may land on the button that replaced this.
    node.disabled = true;
    await action().catch((error) => toast(reasonOf(error)));
    node.disabled = false;
  };
  return node;
}

/** Ignore presses for a moment, where a second tap would land on a button that wasn't there.
 * @param {Element | null} element */
export function deafen(element) {
  element?.classList.add("deaf");
  setTimeout(() => element?.classList.remove("deaf"), SECOND_TAP);
}

/** Ask in a dialog. Gives whether they confirmed it.
 * @param {string} title @param {string} label @param {Child[]} children @returns {Promise<boolean>} */
export function confirmed(title, label, ...children) {
  const cancel = button("action", () => dialog.close(), t("Cancel"));
  const yes = el("button", "action primary", { value: "yes" }, label);
  const actions = el("div", "actions", {}, cancel, yes);
  const form = el("form", "", { method: "dialog" }, el("h2", "", {}, title), ...children, actions);
  const dialog = el("dialog", "", { ariaLabel: title }, form);
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => {
      dialog.remove();
      deafen(document.querySelector(".cards"));
      resolve(dialog.returnValue === "yes");
    };
  });
}
