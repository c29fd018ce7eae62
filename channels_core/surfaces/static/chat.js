/** `<agent-chat>`: the whole chat, inline or behind a launcher in the corner. */

import { Chat } from "./client/chat.js";
import { Composer, returnToDraft } from "./client/composer.js";
import { button, el, icon, iconButton, stylesheet } from "./client/dom.js";
import { AgentClient, backoff, kept, sleep } from "./client/http.js";
import { drawComponent, drawText } from "./client/parts.js";
import { Transcript } from "./client/transcript.js";

/** @import { GetHeaders } from "./client/http.js" */
/** @import { Props, Settings, UiPart } from "./client/types.js" */

/** @typedef {(props: Props, children: Node[]) => Node | string} Draw */

const ROUTES = new URL(".", import.meta.url).href;
/** The page's own shortcuts and forms must not act on what is typed here. */
const CONTAINED = ["keydown", "keyup", "keypress", "input", "paste"];

/** Its attributes are `launcher`, `open`, `thread`, `heading`, `subheading`, `greeting`, `theme`. */
export class AgentChat extends HTMLElement {
  static observedAttributes = ["open", "thread", "launcher", "heading", "subheading", "greeting"];

  /** @type {Map<string, { draw: Draw, version: number }>} */
  #registry = new Map();
  #root = this.attachShadow({ mode: "open" });
  #life = new AbortController();
  #slots = 0;
  /** Shows the attributes as they are now. @type {(() => void) | undefined} */
  #changed;
  /** @type {((name: string) => void) | undefined} */
  #registered;
  /** @type {GetHeaders | undefined} */
  #getHeaders;
  /** The thread's state, once the element has reached the bot. @type {Chat | undefined} */
  chat;

  constructor() {
    super();
    // What a script set before this class was defined would hide the setter.
    this.#getHeaders = Object.getOwnPropertyDescriptor(this, "getHeaders")?.value;
    Reflect.deleteProperty(this, "getHeaders");
  }

  /** Draw one of the bot's own components, or a builtin in another way.
   * @param {string} name @param {Draw} draw @param {{ version?: number }} [options] */
  register(name, draw, { version = 1 } = {}) {
    this.#registry.set(name, { draw, version });
    this.#registered?.(name);
  }

  /** Gives the headers of each request, such as `Authorization`. Set it again for another user. */
  set getHeaders(/** @type {GetHeaders | undefined} */ getHeaders) {
    this.#getHeaders = getHeaders;
    this.#restart();
  }

  connectedCallback() {
    this.#restart();
  }

  disconnectedCallback() {
    this.#life.abort();
  }

  /** @param {string} name @param {string | null} before @param {string | null} now */
  attributeChangedCallback(name, before, now) {
    if (name !== "thread") this.#changed?.();
    else if (before !== now) this.#restart();
  }

  async #restart(client = new AgentClient({ url: ROUTES, getHeaders: this.#getHeaders })) {
    this.#life.abort();
    this.#life = new AbortController();
    const { signal } = this.#life;
    client.visit.addEventListener("abort", () => this.#restart(client), { signal });
    // The page's script, which registers components, runs after this one.
    await sleep(0, signal);
    if (!signal.aborted) this.#root.replaceChildren();
    for (let failures = 0; this.isConnected && !signal.aborted; failures++) {
      const loaded = await Promise.all([client.settings(), stylesheet(client.url)]).catch(() => {});
      if (loaded && !signal.aborted) {
        this.#root.adoptedStyleSheets = [loaded[1]];
        return this.#build(client, loaded[0], signal);
      }
      await sleep(backoff(failures), signal);
    }
  }

  /** @param {AgentClient} client @param {Settings} settings @param {AbortSignal} signal */
  #build(client, settings, signal) {
    const { texts, language } = settings;
    const chat = new Chat(client, this.getAttribute("thread") ?? undefined);
    const name = `${client.url} ${settings.visitor} ${chat.threadId}`;
    const declare = () => {
      const own = [...this.#registry].map(([name, { version }]) => ({ name, version }));
      const builtins = settings.builtins.filter((each) => !this.#registry.has(each.name));
      chat.uiCapabilities = { components: [...builtins, ...own] };
    };
    declare();
    chat.onreturn = (text) => returnToDraft(name, text);
    this.chat = chat;

    const transcript = new Transcript({ texts, language, component: (ui) => this.#draw(ui) });
    const composer = new Composer({
      settings,
      name,
      stop: chat.stop,
      send: (text, files) => chat.sendMessage({ text, files }),
    });
    const head = el("div", "head");
    const opening = el("div", "message assistant");
    const notice = el("p", "notice", { role: "status" });
    const panel = el("section", "panel", {}, head, transcript.element, notice, composer.element);
    const root = el("div", "root themed", { lang: language }, panel);
    for (const type of CONTAINED) root.addEventListener(type, (event) => event.stopPropagation());
    this.#root.replaceChildren(root);

    let frame = 0;
    const draw = () => {
      const { page, before, connection } = chat.feed;
      frame = 0;
      transcript.opening = page && opening;
      transcript.onearlier = before ? () => chat.feed.earlier() : undefined;
      transcript.show(chat.messages, page || chat.messages.length ? chat.status : "submitted");
      composer.working = chat.status === "submitted" || chat.status === "streaming";
      const words = texts[connection] ?? (page?.paused ? texts.paused : "");
      if (notice.textContent !== words) notice.textContent = words;
      for (const child of [...this.children]) if (child.slot && !child.assignedSlot) child.remove();
    };
    chat.addEventListener("change", () => {
      if (!frame) frame = requestAnimationFrame(draw);
    });
    draw();
    this.#registered = (name) => {
      declare();
      transcript.forget(name);
      draw();
    };

    const [heading, subheading] = [el("p", "name"), el("p", "note")];
    const close = iconButton("close", texts.close, () => this.removeAttribute("open"));
    const names = el("div", "names", {}, heading, subheading);
    head.append(el("span", "avatar", {}, icon("chat")), names, close);
    const { launcher, place } = this.#launcher(chat, panel, composer.input, {
      texts,
      name,
      signal,
    });
    root.append(launcher);
    this.#changed = () => {
      const greeting = this.getAttribute("greeting") ?? texts.greeting;
      opening.hidden = !greeting;
      if (opening.textContent !== greeting) opening.replaceChildren(drawText({ text: greeting }));
      panel.ariaLabel = heading.textContent = this.getAttribute("heading") ?? texts.title;
      subheading.textContent = this.getAttribute("subheading");
      close.hidden = launcher.hidden = !this.hasAttribute("launcher");
      panel.role = launcher.hidden ? null : "dialog";
      place();
    };
    this.#changed();
  }

  /** A visitor who has never written holds no connection until they open the chat.
   * @param {Chat} chat @param {HTMLElement} panel @param {HTMLElement} input
   * @param {{ texts: Settings["texts"], name: string, signal: AbortSignal }} about */
  #launcher(chat, panel, input, { texts, name, signal }) {
    const toggle = () => {
      if (this.toggleAttribute("open")) input.focus({ preventScroll: true });
    };
    const launcher = button("launcher", toggle);
    const isOpen = () => this.hasAttribute("open") || !this.hasAttribute("launcher");
    let connected = false;
    const mark = () => {
      const [open, position] = [isOpen(), chat.feed.page?.position ?? 0];
      const read = kept(
        "localStorage",
        `read ${name}`,
        open && position ? `${position}` : undefined,
      );
      const unread = !open && position > Number(read);
      launcher.classList.toggle("unread", unread);
      launcher.ariaLabel = open ? texts.close : `${texts.open}${unread ? `. ${texts.unread}` : ""}`;
      if (!connected && (open || read)) {
        connected = true;
        chat.connect(signal);
      }
    };
    const place = () => {
      const [open, focused] = [isOpen(), panel.matches(":focus-within")];
      panel.hidden = !open;
      launcher.ariaExpanded = `${open}`;
      launcher.replaceChildren(icon(open ? "down" : "chat"));
      if (focused && !open) launcher.focus({ preventScroll: true });
      mark();
    };
    panel.onkeydown = (event) => {
      if (event.key === "Escape" && !event.isComposing) this.removeAttribute("open");
    };
    chat.feed.addEventListener("change", mark);
    return { launcher, place };
  }

  /** The page's components stay in its own document, where its styles reach them. A container
   * can't, since it is around builtins.
   * @param {UiPart} ui */
  #draw(ui) {
    return drawComponent(ui, (name, version, props, children) => {
      const known = this.#registry.get(name);
      if (known?.version !== version) return undefined;
      const drawn = el("div", "", {}, known.draw(props, children));
      if (children.length) return drawn;
      drawn.slot = `agent-chat-${this.#slots++}`;
      this.append(drawn);
      return el("slot", "", { name: drawn.slot });
    });
  }
}

if (!customElements.get("agent-chat")) customElements.define("agent-chat", AgentChat);
