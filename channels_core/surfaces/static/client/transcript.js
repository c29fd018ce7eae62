/** A scrolling list of messages. It draws again only what has changed. */

import { arrange, button, el, icon, iconButton } from "./dom.js";
import { drawPart, trouble } from "./parts.js";

/** @import { Style } from "./parts.js" */
/** @import { Message, Status } from "./types.js" */

/** A longer silence between two messages is marked with the time. */
const PAUSE = 15 * 60_000;
/** How long the list stays still after a press on a card, in case another follows. */
const STILL = 700;

/** @typedef {{ node: Element, from: unknown, signature: string }} Drawn */

/** Put its `element` where the chat's stylesheet applies, and call `show`. */
export class Transcript {
  /** Called when the reader nears the top. Without it, there is nothing earlier.
   * @type {(() => unknown) | undefined} */
  onearlier;
  /** What comes before the first message. @type {Element | undefined} */
  opening;
  #style;
  #list;
  #scroller;
  #earlier;
  #latest;
  #working;
  /** @type {Map<string, Drawn>} */
  #drawn = new Map();
  #pinned = true;
  #top = 0;
  #stillUntil = 0;

  /** @param {Style} style */
  constructor(style) {
    const { texts } = style;
    const dots = [0, 1, 2].map(() => el("i", ""));
    this.#style = style;
    this.#list = el("div", "list", { role: "log", ariaLabel: texts.messages });
    this.#working = el("div", "bubble working", { role: "img", ariaLabel: texts.working }, ...dots);
    this.#earlier = button("quiet earlier", () => this.onearlier?.(), texts.earlier);
    this.#latest = iconButton("down", texts.latest, () => this.toEnd());
    this.#scroller = el("div", "scroller", { tabIndex: 0 }, this.#list);
    this.element = el("div", "transcript", {}, this.#scroller, this.#latest);

    this.#scroller.onscroll = () => {
      this.#notice();
      if (this.#top < 200 && !this.#pinned) this.onearlier?.();
    };
    const hold = (/** @type {MouseEvent} */ { target }) => {
      if (!(target instanceof Element && target.closest(".approval"))) return;
      this.#stillUntil = performance.now() + STILL;
      setTimeout(() => this.#settle(), STILL + 20);
    };
    this.#list.addEventListener("click", hold, true);
    const resized = new ResizeObserver(() => this.#settle());
    resized.observe(this.#list);
    resized.observe(this.#scroller);
  }

  /** @param {Message[]} messages @param {Status} [status] */
  show(messages, status = "ready") {
    this.#notice();
    const anchor = this.#list.querySelector(".message");
    const offset = () => (anchor instanceof HTMLElement ? anchor.offsetTop : 0);
    const [before, previous] = [offset(), this.#drawn];
    const focused = this.#list.querySelector(":focus")?.closest(".message");

    this.#drawn = new Map();
    const first = this.onearlier ? this.#earlier : this.opening;
    const nodes = first ? [first] : [];
    let spoke = 0;
    for (const message of messages) {
      const at = message.at ? Date.parse(message.at) : Date.now();
      if (at - spoke > PAUSE) {
        nodes.push(this.#keep(previous, `${message.id} time`, 0, () => this.#time(at)));
      }
      nodes.push(this.#message(previous, message));
      // Someone who sends a message wants to see it.
      this.#pinned ||= message.sending?.state === "sending" && !previous.has(message.id);
      spoke = at;
    }
    if (status === "submitted") nodes.push(this.#working);
    // A screen reader should say an answer once, when it is whole, and not read out old pages.
    this.#list.ariaBusy = `${status === "submitted" || status === "streaming"}`;
    this.#list.ariaLive = anchor && anchor === nodes.find(isMessage) ? "polite" : "off";
    arrange(this.#list, nodes);

    if (focused instanceof HTMLElement && !this.#list.querySelector(":focus")) {
      (focused.isConnected ? focused : this.#scroller).focus({ preventScroll: true });
    }
    if (anchor?.isConnected && offset() !== before) this.#scroller.scrollTop += offset() - before;
    this.#top = this.#scroller.scrollTop;
    this.#settle();
  }

  /** Have the next `show` draw this component anew, wherever it is. @param {string} name */
  forget(name) {
    for (const [key, { from }] of this.#drawn) {
      const { component, componentVersions } = Object(from);
      if (component === name || componentVersions?.[name]) this.#drawn.delete(key);
    }
  }

  /** Go to the latest message, and follow it. */
  toEnd() {
    this.#pinned = true;
    this.#top = 0;
    this.#settle();
  }

  /** The list follows its end until the reader scrolls up, and again once they are back there. */
  #notice() {
    const { scrollTop, scrollHeight, clientHeight } = this.#scroller;
    if (!clientHeight) return;
    if (scrollHeight - scrollTop - clientHeight < 2) this.#pinned = true;
    else if (scrollTop < this.#top) this.#pinned = false;
    this.#top = scrollTop;
    this.#latest.hidden = this.#pinned;
  }

  #settle() {
    this.#notice();
    if (!this.#pinned || performance.now() < this.#stillUntil) return;
    this.#scroller.scrollTop = this.#scroller.scrollHeight;
    this.#top = this.#scroller.scrollTop;
  }

  /** @param {Map<string, Drawn>} previous @param {Message} message */
  #message(previous, message) {
    const { id, role, author, detail, sending, retry, remove, regenerate } = message;
    const { texts } = this.#style;
    const node = this.#keep(previous, id, 0, () => el("div", `message ${role}`, { tabIndex: -1 }));
    const who = () =>
      author || role === "staff"
        ? el("p", "caption", {}, icon("person"), author || texts.staff)
        : el("p", "unseen", {}, texts[role]);
    const foot = () =>
      el(
        "p",
        `foot ${sending?.state ?? ""}`,
        {},
        trouble(sending, texts) || detail,
        retry && button("quiet", retry, texts.retry),
        remove && button("quiet", remove, texts.remove),
        regenerate && button("quiet", regenerate, icon("again"), texts.regenerate),
      );
    const parts = message.parts.map((part) =>
      this.#keep(previous, `${id}/${part.id}`, part, () => drawPart(part, this.#style)),
    );
    if (detail || regenerate || trouble(sending, texts)) {
      parts.push(this.#keep(previous, `${id} foot`, [sending, detail, regenerate], foot));
    }
    arrange(node, [this.#keep(previous, `${id} who`, 0, who), ...parts]);
    return node;
  }

  /** The node that was drawn under this key, unless what it was drawn `from` now differs.
   * @param {Map<string, Drawn>} previous @param {string} key @param {unknown} from
   * @param {() => Element} draw */
  #keep(previous, key, from, draw) {
    const old = previous.get(key);
    const signature =
      old && old.from === from
        ? old.signature
        : JSON.stringify(from, (_, value) => typeof value === "function" || value);
    const node = old?.signature === signature ? old.node : draw();
    this.#drawn.set(key, { node, from, signature });
    return node;
  }

  /** @param {number} at */
  #time(at) {
    const date = new Date(at);
    const dateStyle = date.toDateString() === new Date().toDateString() ? undefined : "medium";
    const words = date.toLocaleString(this.#style.language, { dateStyle, timeStyle: "short" });
    return el("time", "", { dateTime: date.toISOString(), dir: "auto" }, words);
  }
}

/** @param {Element} node */
const isMessage = (node) => node.classList.contains("message");
