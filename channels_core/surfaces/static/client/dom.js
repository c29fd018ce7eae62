/** Making elements. A string is always text; only `fromServer` reads HTML. */

import { checked } from "./http.js";

const ICONS = {
  chat: "M4 3h12a2 2 0 0 1 2 2v8a2 2 0 0 1-2 2H9l-4 3v-3H4a2 2 0 0 1-2-2V5a2 2 0 0 1 2-2zM6.5 9.5q3.5 3 7 0",
  down: "M5 8l5 5 5-5",
  close: "M5 5l10 10M15 5L5 15",
  send: "M10 16V4M5 9l5-5 5 5",
  stop: "M7 7h6v6H7zM9 9h2v2H9z",
  attach:
    "M16 9.5l-6 6a3.5 3.5 0 0 1-5-5l6.5-6.5a2.3 2.3 0 0 1 3.3 3.3L8.5 13.5a1.1 1.1 0 0 1-1.6-1.6L12.5 6.5",
  file: "M11 2.5H5v15h10v-11zM11 2.5v4h4",
  download: "M10 3v10M6 9l4 4 4-4M4 17h12",
  again: "M16 10a6 6 0 1 1-2-4.5L16 7.5M16 3.5v4h-4",
  tick: "M4.5 10.5l3.5 3.5 7.5-8",
  clock: "M10 3a7 7 0 1 0 .01 0M10 6.5V10l2.5 1.5",
  person: "M10 3.5a3 3 0 1 0 .01 0M4 17a6 5 0 0 1 12 0",
};

/** @typedef {Node | string | false | null | undefined} Child */

/** @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag @param {string} className
 * @param {Partial<HTMLElementTagNameMap[Tag]>} [properties] @param {Child[]} children
 * @returns {HTMLElementTagNameMap[Tag]} */
export function el(tag, className, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties, { className });
  element.append(
    ...children.filter((child) => !!child).map((child) => /** @type {Node} */ (child)),
  );
  return element;
}

/** @param {keyof typeof ICONS} name */
export const icon = (name) => drawIcon(ICONS[name]);

/** @param {string} outline A path on a grid of 20 by 20. */
export function drawIcon(outline) {
  const [svg, path] = ["svg", "path"].map((tag) =>
    document.createElementNS("http://www.w3.org/2000/svg", tag),
  );
  svg.setAttribute("viewBox", "0 0 20 20");
  svg.setAttribute("class", "icon");
  svg.ariaHidden = "true";
  path.setAttribute("d", outline);
  svg.append(path);
  return svg;
}

/** @param {string} className @param {() => unknown} action @param {Child[]} children */
export const button = (className, action, ...children) =>
  el("button", className, { type: "button", onclick: () => action() }, ...children);

/** @param {keyof typeof ICONS} name @param {string} label @param {() => unknown} action */
export const iconButton = (name, label, action) =>
  Object.assign(button(`round is-${name}`, action, icon(name)), { ariaLabel: label, title: label });

/** @type {{ createHTML(html: string): string } | undefined} */
let policy;

/** The nodes of HTML that the server's templates wrote. @param {string} html */
export function fromServer(html) {
  const rules = { createHTML: String };
  policy ??= Object(globalThis).trustedTypes?.createPolicy("agent-chat", rules) ?? rules;
  const template = document.createElement("template");
  template.innerHTML = policy?.createHTML(html) ?? "";
  const content = document.importNode(template.content, true);
  for (const link of content.querySelectorAll("a")) {
    Object.assign(link, { target: "_blank", rel: "noopener noreferrer" });
  }
  for (const stack of content.querySelectorAll("section")) {
    if (stack.dataset.gap) stack.style.gap = `${stack.dataset.gap}px`;
  }
  return content;
}

/** Make these the children, without moving any that is in its place, and would lose its state.
 * @param {Element} parent @param {Element[]} children */
export function arrange(parent, children) {
  const wanted = new Set(children);
  for (const child of [...parent.children]) if (!wanted.has(child)) child.remove();
  let next = parent.firstElementChild;
  for (const child of children) {
    if (child === next) next = child.nextElementSibling;
    else parent.insertBefore(child, next);
  }
}

/** @type {Map<string, CSSStyleSheet>} */
const sheets = new Map();

/** The chat's styles, for a shadow root. A policy on styles doesn't apply to an adopted sheet.
 * @param {string} url Of the bot's routes. */
export async function stylesheet(url) {
  const sheet = sheets.get(url) ?? new CSSStyleSheet();
  if (!sheets.has(url)) {
    await sheet.replace(await (await checked(await fetch(`${url}/client/chat.css`))).text());
  }
  sheets.set(url, sheet);
  return sheet;
}
