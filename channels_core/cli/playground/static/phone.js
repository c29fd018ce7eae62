import { clock, follow, h, icon } from "./dom.js";
import { drawFlow } from "./flow.js";
import { linked } from "./links.js";

const IDLE = {
  telegram: "bot",
  whatsapp: "Business account",
  messenger: "Business chat",
  instagram: "Business chat",
  slack: "App",
  sms: "Text message",
};
/** How long Telegram shows a draft that nothing follows. */
const DRAFT_SECONDS = 30;
const PICTURE = /^image\/(png|jpeg|webp|gif)$/;
/** What was typed, for the up arrow. It outlasts a reload of the bot. */
const typed = [];

/** One person's chat on one channel, drawn as its app would. */
export class Phone {
  /** `user` is whose phone it is, and `label` is on its tab. */
  constructor({ name, platform, typing }, user, label, actions) {
    Object.assign(this, { name, platform, user, label, actions, typingSeconds: typing });
    this.element = document.querySelector("#phone").content.firstElementChild.cloneNode(true);
    this.element.ariaLabel = label;
    this.chat = this.find(".chat");
    this.scroll = follow(this.chat);
    this.keyboards = new Map();
    this.received = new Map();
    this.dots = h(
      "div",
      { className: "message in typing" },
      h("div", { className: "bubble" }, h("i"), h("i"), h("i")),
    );
    this.wireComposer();
  }

  /** Empties the chat. What is being typed stays. */
  clear(suggestions = []) {
    const hints = h(
      "div",
      { className: "hints" },
      h("p", {}, "Say something. It goes through your bot's real webhook route."),
      ...suggestions.map((text) =>
        h("button", { onclick: () => this.actions.say(this, text) }, text),
      ),
    );
    this.chat.replaceChildren(h("p", { className: "day" }, "Today"), hints);
    this.keyboards.clear();
    this.received.clear();
    this.find(".paused").hidden = true;
    this.showTyping(0);
  }

  get shown() {
    return !this.element.hidden;
  }

  set shown(value) {
    this.element.hidden = !value;
    this.scroll({ always: true });
  }

  find(selector) {
    return this.element.querySelector(selector);
  }

  handle(event) {
    if (event.kind === "said") {
      if (event.filled) this.keyboards.get(event.filled)?.remove();
      // These leave no trace of a tap in the chat.
      if (event.tapped && ["telegram", "slack"].includes(this.platform)) return;
      this.add("out", event.at, event.file, h("span", {}, event.text));
      this.scroll({ always: true });
    } else if (event.kind === "call") {
      for (const id of event.retired) this.keyboards.get(id)?.remove();
      if (event.purpose === "typing")
        this.showTyping(event.at + this.typingSeconds - Date.now() / 1000);
      if (event.message || event.draft !== null) this.find(".draft")?.remove();
      if (event.draft) this.showDraft(event.draft, event.at);
      const old = this.received.get(event.replaces);
      if (event.message) this.receive(event.message, event.at);
      old?.replaceWith(event.message ? this.received.get(event.message.id) : "");
    } else if (event.kind === "alert") {
      this.chat.append(h("p", { className: "held" }, event.reason));
      this.scroll();
    } else if (event.kind === "pause") {
      this.find(".paused").hidden = !event.paused;
      this.find(".paused q").textContent = event.reason;
      this.scroll();
    }
  }

  showDraft(html, at) {
    const draft = this.add("in draft", at, null, h("span", { innerHTML: html }));
    setTimeout(() => draft.remove(), DRAFT_SECONDS * 1000);
    this.scroll();
  }

  receive({ id, html, file, options, link, menu, form, rows, shortcuts }, at) {
    this.showTyping(0);
    // The simulator has escaped the text, and the page's policy runs no inline script.
    const message = this.add("in", at, file, h("span", { innerHTML: html }));
    this.received.set(id, message);
    const buttons = options.map(({ label, description }, index) =>
      h(
        "button",
        { onclick: () => this.actions.tap(this, id, index) },
        label,
        description && h("small", {}, description),
      ),
    );
    if (link) {
      const href = /^https?:/i.test(link.url) && { href: link.url };
      buttons.push(h("a", { ...href, target: "_blank", rel: "noreferrer" }, `${link.label} ↗`));
    }
    if (shortcuts) {
      message.after(h("div", { className: "shortcuts" }, ...buttons));
    } else if (buttons.length) {
      const row = (length) => h("div", { className: "row" }, ...buttons.splice(0, length));
      const keyboard = menu
        ? h(
            "details",
            { className: "keyboard menu", ontoggle: () => this.scroll() },
            h("summary", {}, `☰ ${menu}`),
            ...buttons,
          )
        : h("div", { className: "keyboard" }, ...(rows.length ? rows.map(row) : buttons));
      this.keyboards.set(id, keyboard);
      message.append(keyboard);
    }
    if (form) {
      const flow = drawFlow(form, (values) => this.actions.fill(this, id, values));
      flow.ontoggle = () => this.scroll();
      this.keyboards.set(id, flow);
      message.append(flow);
    }
    this.scroll();
  }

  add(side, at, file, text) {
    this.find(".hints")?.remove();
    this.find(".shortcuts")?.remove(); // Quick replies last until the next message.
    const time = h("time", {}, clock(at), side === "out" && icon("ticks"));
    const bubble = h("div", { className: "bubble" }, file && this.attachment(file));
    bubble.classList.toggle("bare", !text.textContent && PICTURE.test(file?.type));
    bubble.append(h("div", { className: "text", dir: "auto" }, linked(text), time));
    const message = h("div", { className: `message ${side}` }, bubble);
    this.chat.insertBefore(message, this.dots.isConnected ? this.dots : null);
    return message;
  }

  attachment({ url, name, type, size }) {
    if (PICTURE.test(type)) {
      const picture = h("img", { src: url, alt: name, onload: () => this.scroll() });
      return h("a", { className: "picture", href: url, target: "_blank" }, picture);
    }
    if (type.startsWith("audio/")) return h("audio", { src: url, controls: true });
    const about = h("span", {}, name, h("small", {}, `${Math.ceil(size / 1024)} KB`));
    return h("a", { className: "document", href: url, download: name }, icon("sheet"), about);
  }

  showTyping(seconds) {
    const typing = seconds > 0;
    clearTimeout(this.typingTimer);
    this.find("header small").textContent = typing ? "typing…" : (IDLE[this.platform] ?? "");
    if (!typing) return this.dots.remove();
    this.typingTimer = setTimeout(() => this.showTyping(0), seconds * 1000);
    this.chat.append(this.dots);
    this.scroll();
  }

  wireComposer() {
    const [form, box, picker, chip] = ["form", "textarea", "input", ".attached"].map((each) =>
      this.find(each),
    );
    let recalled = 0;
    picker.onchange = () => {
      chip.hidden = !picker.files.length;
      chip.textContent = `${picker.files[0]?.name}  ✕`;
      box.focus();
    };
    chip.onclick = () => {
      picker.value = "";
      picker.onchange();
    };
    box.onkeydown = (event) => {
      if (event.key === "Enter" && !event.shiftKey && !event.isComposing) {
        event.preventDefault();
        form.requestSubmit();
      } else if (
        event.key === "ArrowUp" &&
        box.value === (recalled ? typed.at(-recalled) : "") &&
        recalled < typed.length
      ) {
        event.preventDefault();
        box.value = typed.at(-++recalled);
      }
    };
    form.onsubmit = async (event) => {
      event.preventDefault();
      const [text, file] = [box.value.trim(), picker.files[0]];
      if (!text && !file) return;
      if (text) typed.push(text);
      [box.value, recalled] = ["", 0];
      chip.onclick();
      if (!(await this.actions.say(this, text, file))) box.value = `${text}\n${box.value}`.trim();
    };
  }
}
