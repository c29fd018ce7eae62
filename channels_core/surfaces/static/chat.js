/** `<agent-chat>`: the whole chat, inline or behind a launcher in the corner. */

import { Chat } from "./client/chat.js";
import { Composer } from "./client/composer.js";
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
  /** @type {(() => void) | undefined} */
  #toggled;
  /** @type {GetHeaders | undefined} */
  #getHeaders;
  /** The thread's state, once the element has reached the bot. @type {Chat | undefined} */
  chat;

  /** Draw one of the bot's own components, or a builtin in another way.
   * @param {string} name @param {Draw} draw @param {{ version?: number }} [options] */
  register(name, draw, { version = 1 } = {}) {
    this.#registry.set(name, { draw, version });
    this.#restart();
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

  /** @param {string} name */
  attributeChangedCallback(name) {
    if (name === "open") this.#toggled?.();
    else this.#restart();
  }

  async #restart() {
    this.#life.abort();
    this.#life = new AbortController();
    const { signal } = this.#life;
    const client = new AgentClient({ url: ROUTES, getHeaders: this.#getHeaders });
    // The page's script, which registers components, runs after this one.
    await sleep(0, signal);
    this.#root.replaceChildren();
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
    const own = [...this.#registry].map(([name, { version }]) => ({ name, version }));
    const builtins = settings.builtins.filter((each) => !this.#registry.has(each.name));
    chat.uiCapabilities = { components: [...builtins, ...own] };
    this.chat = chat;

    const transcript = new Transcript({ texts, language, component: (ui) => this.#draw(ui) });
    const composer = new Composer({
      settings,
      name,
      stop: chat.stop,
      send: (text, files) => chat.sendMessage({ text, files }),
    });
    const greeting = this.getAttribute("greeting") ?? texts.greeting;
    const opening = el("div", "message assistant", { hidden: !greeting });
    opening.append(drawText({ text: greeting }));
    const notice = el("p", "notice", { role: "status" });
    const panel = el("section", "panel", {
      ariaLabel: this.getAttribute("heading") ?? texts.title,
    });
    panel.append(this.#header(settings), transcript.element, notice, composer.element);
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
    if (!this.hasAttribute("launcher")) return chat.connect(signal);
    root.append(this.#launcher(chat, panel, composer.input, { texts, name, signal }));
  }

  /** @param {Settings} settings */
  #header({ texts }) {
    const close = iconButton("close", texts.close, () => this.removeAttribute("open"));
    const names = el(
      "div",
      "names",
      {},
      el("p", "name", {}, this.getAttribute("heading") ?? texts.title),
      el("p", "note", {}, this.getAttribute("subheading")),
    );
    const avatar = el("span", "avatar", {}, icon("chat"));
    return el("div", "head", {}, avatar, names, this.hasAttribute("launcher") && close);
  }

  /** A visitor who has never written holds no connection until they open the chat.
   * @param {Chat} chat @param {HTMLElement} panel @param {HTMLElement} input
   * @param {{ texts: Settings["texts"], name: string, signal: AbortSignal }} about */
  #launcher(chat, panel, input, { texts, name, signal }) {
    const toggle = () => {
      if (this.toggleAttribute("open")) input.focus({ preventScroll: true });
    };
    const launcher = button("launcher", toggle);
    let connected = false;
    const mark = () => {
      const [open, position] = [this.hasAttribute("open"), chat.feed.page?.position ?? 0];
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
    this.#toggled = () => {
      const [open, focused] = [this.hasAttribute("open"), panel.matches(":focus-within")];
      panel.hidden = !open;
      launcher.ariaExpanded = `${open}`;
      launcher.replaceChildren(icon(open ? "down" : "chat"));
      if (focused && !open) launcher.focus({ preventScroll: true });
      mark();
    };
    panel.role = "dialog";
    panel.onkeydown = (event) => {
      if (event.key === "Escape" && !event.isComposing) this.removeAttribute("open");
    };
    chat.feed.addEventListener("change", mark);
    this.#toggled();
    return launcher;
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
