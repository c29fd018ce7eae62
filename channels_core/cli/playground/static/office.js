import { h } from "./dom.js";

const PANES = {
  Desk: () => h("iframe", { src: "bot/desk/", title: "Desk" }),
  "Web chat": () => {
    import("./bot/agent/chat.js");
    const chat = h("agent-chat");
    chat.setAttribute("theme", "light");
    return chat;
  },
};

/** The staff's desk and a visitor's web chat: the bot's real ones, beside the phones. */
export class Office {
  #pane = h("div", { className: "pane" });
  #tabs = Object.keys(PANES).map((name) =>
    h("button", { role: "tab", onclick: () => this.show(name) }, name),
  );
  #chosen = "Desk";
  #otherTabs = new BroadcastChannel("office");
  element = h(
    "div",
    { className: "handset office" },
    h("nav", { role: "tablist" }, ...this.#tabs),
    this.#pane,
  );

  constructor() {
    // The web chat holds a request open, and a browser has six for all its tabs. So one has it.
    this.#otherTabs.onmessage = () => this.#chosen === "Web chat" && this.show("Desk");
  }

  /** Opens a pane afresh. */
  show(name = this.#chosen) {
    this.#chosen = name;
    if (name === "Web chat") this.#otherTabs.postMessage(name);
    for (const tab of this.#tabs) tab.ariaSelected = tab.textContent === name;
    this.#pane.replaceChildren(PANES[name]());
  }
}
