/** The list of conversations, beside the one that is open. */

import { button, el, icon } from "../client/dom.js";
import { isRefusal } from "../client/http.js";
import { Conversation } from "./conversation.js";
import { channelName, face, lately, nothing, redraw, sign, waited } from "./pieces.js";
import { get, reasonOf, watch } from "./server.js";
import { t } from "./words.js";

/** @import { Me, Summary } from "./types.js" */

const TABS = { all: t("All"), waiting: t("Waiting"), paused: t("With staff") };
/** How often a search is made again while it stays on the screen. */
const SEARCH_AGAIN = 10_000;

export class Inbox {
  #me;
  #search = el("input", "", { type: "search", ariaLabel: t("Search"), maxLength: 200 });
  #rows = el("ul", "rows", { ariaLabel: t("Conversations") });
  #end = el("div", "end");
  #pane = el("div", "pane");
  /** @type {Summary[]} */
  #listed = [];
  #show = "all";
  #pages = 1;
  #selected = "";
  #searchedAt = 0;
  #look = () => {};

  /** @param {Me} me */
  constructor(me) {
    this.#me = me;
    const tabs = Object.entries(TABS).map(([name, label]) => {
      const choose = () => {
        this.#show = name;
        for (const each of tabs) each.ariaPressed = `${each === tab}`;
        this.#ask(1);
      };
      const tab = Object.assign(button("tab", choose, label), { ariaPressed: `${name === "all"}` });
      return tab;
    });
    this.#search.placeholder = t("Name, number or word");
    this.#search.oninput = () => this.#ask(1);
    const search = el("label", "search", {}, sign("search"), this.#search);
    const top = el(
      "header",
      "",
      {},
      el("h1", "", {}, t("Inbox")),
      search,
      el("div", "tabs", {}, ...tabs),
    );
    const list = el("div", "lines", {}, top, el("div", "scroll", {}, this.#rows, this.#end));
    this.element = el("div", "inbox", {}, list, this.#pane);
  }

  /** Show a conversation, or none, until the signal aborts.
   * @param {string} id @param {AbortSignal} signal */
  open(id, signal) {
    this.#selected = id;
    this.element.classList.toggle("reading", !!id);
    this.#pane.replaceChildren(
      id
        ? new Conversation(this.#me, id, signal).element
        : nothing(
            "inbox",
            t("Choose a conversation"),
            t("People who wait for a person come first."),
          ),
    );
    this.#draw();
    this.#look = watch(() => this.#read(), signal);
  }

  /** @param {number} pages */
  #ask(pages) {
    this.#pages = pages;
    this.#searchedAt = 0;
    this.#look();
  }

  async #read() {
    const [search, show] = [this.#search.value.trim(), this.#show];
    if (search && Date.now() - this.#searchedAt < SEARCH_AGAIN) return;
    this.#searchedAt = Date.now();
    /** @type {Map<string, Summary>} */
    const found = new Map();
    let [after, problem] = [null, ""];
    try {
      for (let page = 0; page === 0 || (after && page < this.#pages); page++) {
        const { conversations, next } = await get("/conversations", { show, search, after });
        for (const each of conversations) found.set(each.id, each);
        after = next;
      }
    } catch (error) {
      if (!(isRefusal(error) && error.status === 400)) throw error;
      problem = reasonOf(error);
    }
    this.#listed = [...found.values()];
    this.#draw();
    const empty = show === "all" ? t("No conversations yet") : t("Nobody is here right now");
    const ending = after ? "more" : found.size ? "" : search ? t("Nothing matches") : empty;
    redraw(this.#end, ending ? [[ending, problem]] : [], () =>
      after
        ? button("action", () => this.#ask(this.#pages + 1), t("Show more"))
        : nothing(search ? "search" : "inbox", ending, problem),
    );
  }

  #draw() {
    const rows = this.#listed.map((each) => ({
      ...each,
      wait: each.waitingSince ? waited(each.waitingSince) : "",
    }));
    redraw(this.#rows, rows, (each) => this.#row(each));
    for (const each of this.#rows.querySelectorAll("a")) {
      each.ariaCurrent = each.hash === `#inbox/${this.#selected}` ? "true" : null;
    }
  }

  /** @param {Summary & { wait: string }} line */
  #row({ id, name, channel, at, last, wait, reason, takenBy, paused, undelivered }) {
    const speaker =
      last?.role === "assistant" ? t("Bot") : last?.role === "staff" && (last.by || t("Staff"));
    const holder = takenBy?.id === this.#me.id ? t("You") : takenBy?.name;
    const preview = wait && reason && last?.role !== "user" ? "" : last?.text;
    const words = el(
      "div",
      "words",
      {},
      el("p", "top", {}, el("bdi", "name", {}, name), el("span", "when", {}, lately(at))),
      wait && reason && el("p", "why", { dir: "auto" }, reason),
      preview && el("p", "gist", {}, speaker && `${speaker}: `, el("bdi", "", {}, preview)),
      el(
        "p",
        "tags",
        {},
        wait && el("span", "tag warning", {}, icon("clock"), t("Waiting {time}", { time: wait })),
        (holder || (paused && !wait)) &&
          el("span", "tag info", {}, icon("person"), holder || t("Staff")),
        undelivered > 0 && el("span", "tag danger", {}, t("Not sent")),
        el("span", "tag neutral", {}, channelName(channel)),
      ),
    );
    return el("li", "", {}, el("a", "line", { href: `#inbox/${id}` }, face(name), words));
  }
}
