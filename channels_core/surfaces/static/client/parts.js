/** Drawing each kind of part. */

import { button, el, fromServer, icon, iconButton } from "./dom.js";
import { drawForm } from "./form.js";
import { drawQuestion } from "./question.js";

/** @import * as T from "./types.js" */

/** @typedef {object} Style
 * @property {T.Texts} texts
 * @property {string} [language]
 * @property {(part: T.UiPart) => Element} [component] By default, `drawComponent`.
 * @property {(part: T.FilePart) => Element | undefined} [file] For files that it draws its own way.
 */

/** Draws one of the page's components, around the nodes of its children.
 * @typedef {(name: string, version: number, props: T.Props, children: Node[]) => Node | undefined} Own */

/** @param {T.Part} part @param {Style} style @returns {Element} */
export function drawPart(part, style) {
  switch (part.type) {
    case "text":
      return drawText(part);
    case "ui":
      return (style.component ?? drawComponent)(part);
    case "proposal":
      return drawCard(part, style.texts);
    case "question":
      return drawQuestion(part, style.texts);
    case "form":
      return drawForm(part, style.texts);
    case "file":
      return style.file?.(part) ?? drawFile(part, style);
  }
}

/** @param {{ text: string, html?: string, tail?: string }} part */
export function drawText({ text, html, tail }, className = "bubble") {
  if (html === undefined) return el("div", `${className} plain`, { dir: "auto" }, text);
  const bubble = el("div", className, {}, fromServer(html));
  if (tail) ([...bubble.querySelectorAll("p, h2, pre, td")].at(-1) ?? bubble).append(tail);
  return bubble;
}

/** The page's own drawing, the server's, or else the text that was stored with it.
 * @param {T.Ui} ui @param {Own} [own] */
export function drawComponent(ui, own) {
  try {
    const drawn = own?.(ui.component, ui.version, ui.props, []);
    if (drawn) return el("div", "own", {}, drawn);
    const view = el("div", "view", { ariaBusy: `${!!ui.partial}` }, fromServer(ui.html ?? ""));
    const places = [...view.querySelectorAll("div")].filter((each) => each.dataset.component);
    const whole = places.reverse().every((place) => {
      const { component = "", version, props = "" } = place.dataset;
      const node = own?.(component, Number(version), JSON.parse(props), [...place.childNodes]);
      if (node) place.replaceChildren(node);
      return node;
    });
    if (ui.html && whole) return view;
  } catch (error) {
    console.error(`Drawing ${ui.component} failed.`, error);
  }
  return drawText({ text: ui.fallbackText, html: ui.fallbackHtml });
}

/** @param {T.Sending | undefined} sending @param {T.Texts} texts */
export const trouble = (sending, texts) =>
  sending && sending.state !== "sending"
    ? `${texts[sending.state]} ${sending.reason ?? ""}`.trim()
    : "";

/** A card is as tall in every state, so that nothing moves when it is decided.
 * @param {T.ProposalPart} part @param {T.Texts} texts */
function drawCard(part, texts) {
  const { decide, sending, referred } = part;
  const state = ["running", "done"].includes(part.state) ? "approved" : part.state;
  const choice = (/** @type {string} */ className, /** @type {boolean} */ approved) =>
    el(
      "button",
      className,
      {
        type: "button",
        disabled: !!sending && sending.state !== "refused",
        // The second click of two may land on another card.
        onclick: (event) => event.detail < 2 && decide?.(approved),
      },
      approved ? texts.approve : referred ? texts.withdraw : texts.reject,
    );
  const sign = state === "approved" ? "tick" : state === "open" ? "clock" : "close";
  const foot = decide
    ? [choice("action", false), ...(referred ? [] : [choice("action primary", true)])]
    : [el("p", "verdict", {}, icon(sign), texts[`state_${state}`])];
  const words = drawText(part, "words");
  const open = referred ? texts.referred : texts.state_open;
  const heading = decide ? open : part.byStaff ? texts.by_staff : texts.approval;
  return el(
    "div",
    `approval is-${state}`,
    { role: "group", ariaLabel: words.textContent.trim() },
    el("p", "caption", {}, trouble(sending, texts) || heading),
    words,
    el("div", "actions", {}, ...foot),
  );
}

/** @param {T.FilePart} part @param {Style} style */
function drawFile({ file, load }, { texts, language }) {
  const size = el("span", "note", {}, file.size ? sizeOf(file.size, language) : "");
  const label = [icon("file"), el("span", "label", {}, el("bdi", "name", {}, file.name), size)];
  if (!load) return el("div", "file", {}, el("div", "about", {}, ...label));
  const save = async () => {
    // Of any other type, a file that is opened in a tab would be a page of this site.
    const href = URL.createObjectURL(
      new Blob([await load()], { type: "application/octet-stream" }),
    );
    el("a", "", { href, download: file.name }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  };
  const failed = () => size.replaceChildren(texts.unavailable);
  const verb = el("span", "unseen", {}, texts.download);
  const about = el("span", "about", {}, verb, ...label, icon("download"));
  const saver = button("saver", () => save().catch(failed), about);
  const shown = /^image\/(png|jpeg|gif|webp)$/.test(file.mediaType ?? "");
  return el("div", "file", {}, shown && drawPicture(load, texts), saver);
}

/** A press shows it as large as the screen allows.
 * @param {() => Promise<Blob>} load @param {T.Texts} texts */
function drawPicture(load, texts) {
  const enlarge = async () => {
    const picture = await createImageBitmap(await load());
    const whole = el("canvas", "", { width: picture.width, height: picture.height });
    whole.getContext("bitmaprenderer")?.transferFromImageBitmap(picture);
    const close = iconButton("close", texts.shrink, () => {});
    const dialog = el("dialog", "enlarged", { ariaLabel: texts.enlarge }, whole, close);
    dialog.onclick = ({ detail }) => detail < 2 && dialog.close();
    dialog.onclose = () => dialog.remove();
    dialog.onkeydown = (event) => event.stopPropagation(); // Escape closes this, and not the chat.
    node.after(dialog);
    dialog.showModal();
  };
  const canvas = el("canvas", "", { width: 560, height: 360 });
  const node = button("picture", () => enlarge().catch(() => node.remove()), canvas);
  node.ariaLabel = texts.enlarge;
  const seen = new IntersectionObserver((entries) => {
    if (!entries.some((entry) => entry.isIntersecting)) return;
    seen.disconnect();
    paint(canvas, load).catch(() => node.remove());
  });
  seen.observe(canvas);
  return node;
}

/** A canvas needs no `img-src` in the page's policy.
 * @param {HTMLCanvasElement} canvas @param {() => Promise<Blob>} load */
async function paint(canvas, load) {
  const picture = await createImageBitmap(await load());
  const scale = Math.min(canvas.width / picture.width, canvas.height / picture.height);
  const [width, height] = [picture.width * scale, picture.height * scale];
  const [x, y] = [(canvas.width - width) / 2, (canvas.height - height) / 2];
  canvas.getContext("2d")?.drawImage(picture, x, y, width, height);
  picture.close();
}

/** @param {number} bytes @param {string} [language] */
function sizeOf(bytes, language) {
  const [unit, size] =
    bytes < 1e6 ? ["kilobyte", Math.ceil(bytes / 1e3)] : ["megabyte", bytes / 1e6];
  return size.toLocaleString(language, { style: "unit", unit, maximumFractionDigits: 1 });
}
