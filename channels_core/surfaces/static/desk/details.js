/** The panel beside a conversation: who it is with, what the bot did, and their data. */

import { el, iconButton } from "../client/dom.js";
import { act, channelName, confirmed, face, redraw, toast } from "./pieces.js";
import { client, get, post, reasonOf } from "./server.js";
import { t } from "./words.js";

/** @import { Me, Summary } from "./types.js" */

export class Details {
  #path;
  #who = el("div", "who");
  #memory = el("ul", "facts");
  #steps = el("input", "", { type: "checkbox" });
  #name = "";

  /** @param {Me} me @param {string} path @param {() => void} changed */
  constructor(me, path, changed) {
    this.#path = path;
    this.#steps.onchange = changed;
    const section = (/** @type {string} */ title, /** @type {Element[]} */ ...children) =>
      el("section", "", {}, el("h3", "", {}, title), ...children);
    const download = (/** @type {string} */ format, /** @type {string} */ label) =>
      el("a", "action", { href: `${client.url}${path}/export.${format}`, download: "" }, label);
    this.element = el(
      "aside",
      "details",
      { hidden: true, ariaLabel: t("Details") },
      iconButton("close", t("Close the details"), () => this.toggle()),
      this.#who,
      section(
        t("What the bot did"),
        el("label", "", {}, this.#steps, t("Show its steps among the messages")),
      ),
      section(t("What the bot remembers"), this.#memory),
      me.owner &&
        section(
          t("Their data"),
          download("csv", t("Export the messages as a sheet")),
          download("json", t("Export everything as JSON")),
          act("danger", t("Erase this person"), () => this.#erase()),
        ),
    );
  }

  /** Whether the bot's steps are wanted. */
  get steps() {
    return this.#steps.checked;
  }

  toggle() {
    this.element.hidden = !this.element.hidden;
    if (!this.element.hidden) this.#recall().catch((error) => toast(reasonOf(error)));
  }

  /** @param {Summary} summary */
  show({ name, number, person, channel }) {
    this.#name = name;
    redraw(this.#who, [[name, number, person]], () =>
      el(
        "div",
        "",
        {},
        face(name),
        el("p", "name", { dir: "auto" }, name),
        number && el("a", "", { href: `tel:${number}` }, number),
        el("p", "note", {}, `${channelName(channel)} · ${person}`),
      ),
    );
  }

  async #recall() {
    /** @type {{ facts: string[] }} */
    const { facts } = await get(`${this.#path}/memory`);
    const lines = facts.map((each) => el("li", "", { dir: "auto" }, each));
    this.#memory.replaceChildren(...(lines.length ? lines : [el("li", "note", {}, t("Nothing."))]));
  }

  async #erase() {
    const warning = t(
      "All their conversations, files and notes are deleted. This can't be undone.",
    );
    if (
      !(await confirmed(
        t("Erase {name}?", { name: this.#name }),
        t("Erase for good"),
        el("p", "", {}, warning),
      ))
    )
      return;
    await post(`${this.#path}/erase`);
    toast(t("{name} is erased.", { name: this.#name }));
    location.hash = "#inbox";
  }
}
