/** One conversation: who has it, what was said, and the box in which staff answer. */

import { Composer } from "../client/composer.js";
import { button, el, icon } from "../client/dom.js";
import { isRefusal } from "../client/http.js";
import { Transcript } from "../client/transcript.js";
import { Details } from "./details.js";
import { Outgoing } from "./outgoing.js";
import {
  act,
  channelName,
  confirmed,
  deafen,
  face,
  nothing,
  redraw,
  sign,
  signButton,
  toast,
  waited,
} from "./pieces.js";
import { client, get, post, reasonOf, watch } from "./server.js";
import { chooseTemplate } from "./templates.js";
import { timeline, unsentMessages } from "./timeline.js";
import { locale, t } from "./words.js";

/** @import { FilePart } from "../client/types.js" */
/** @import { Me, Screen, Summary } from "./types.js" */

export class Conversation {
  #me;
  #path;
  #outgoing;
  #transcript;
  #details;
  #reply;
  #note;
  #tabs;
  #title = el("div", "title");
  #controls = el("div", "controls");
  #state = el("div", "state", { role: "status" });
  #barrier = el("div", "barrier");
  /** Oldest first. Only the last is read again. @type {Screen[]} */
  #pages = [];
  #noting = false;
  #loading = false;

  /** @param {Me} me @param {string} id @param {AbortSignal} signal */
  constructor(me, id, signal) {
    this.#me = me;
    this.#path = `/conversations/${id}`;
    this.#outgoing = Outgoing.of(id);
    this.#outgoing.onchange = (arrived) => (arrived ? this.#read().catch(() => {}) : this.#draw());
    const texts = { ...me.texts, user: t("Customer"), step: t("What the bot did"), event: "" };
    this.#transcript = new Transcript({ texts, language: locale, file: drawSound });
    this.#details = new Details(me, this.#path, () => this.#draw());
    this.#reply = this.#composer("replies", t("Reply"), t("Write a reply…"));
    this.#note = this.#composer("notes", t("Private note"), t("Only staff will see this…"));
    this.#tabs = [t("Reply"), t("Private note")].map((label, index) =>
      button("tab", () => this.#write(index === 1), label),
    );
    const back = el(
      "a",
      "round is-back",
      { href: "#inbox", ariaLabel: t("Back to the inbox") },
      sign("back"),
    );
    const about = signButton("details", t("Details"), () => this.#details.toggle());
    const head = el("header", "head", {}, back, this.#title, this.#controls, about);
    const boxes = [this.#barrier, this.#reply.element, this.#note.element];
    const foot = el("div", "writing", {}, el("div", "tabs", {}, ...this.#tabs), ...boxes);
    const talk = el("div", "talk", {}, head, this.#state, this.#transcript.element, foot);
    this.element = el("div", "conversation", { ariaBusy: "true" }, talk, this.#details.element);
    watch(() => this.#read(), signal);
  }

  /** @param {"replies" | "notes"} kind @param {string} message @param {string} placeholder */
  #composer(kind, message, placeholder) {
    const { texts, files } = this.#me;
    const composer = new Composer({
      settings: { files, texts: { ...texts, message, placeholder } },
      name: `${this.#me.id} ${this.#path} ${kind}`,
      attachments: kind === "replies",
      send: (text, files) => this.#outgoing.send({ kind, text, files }),
    });
    composer.element.classList.add(kind);
    return composer;
  }

  /** @param {boolean} noting */
  #write(noting) {
    this.#noting = noting;
    this.#draw();
    (noting ? this.#note : this.#reply).input.focus();
  }

  async #read() {
    const known = this.#pages.at(-1);
    try {
      const screen = await get(this.#path, { stamp: known?.stamp });
      if (screen && known === this.#pages.at(-1)) this.#pages = joined(this.#pages, screen);
    } catch (error) {
      if (!(isRefusal(error) && error.status === 404)) throw error;
      const gone = nothing("search", t("This conversation is gone"), t("It may have been erased."));
      gone.append(el("a", "", { href: "#inbox" }, t("Back to the inbox")));
      if (!this.element.querySelector(":scope > .nothing")) this.element.replaceChildren(gone);
    }
    this.element.ariaBusy = null;
    this.#draw();
  }

  async #earlier() {
    if (this.#loading) return;
    this.#loading = true;
    const page = await get(this.#path, { before: this.#pages[0].before }).catch(() => null);
    this.#loading = false;
    if (page) this.#pages.unshift(page);
    this.#draw();
  }

  #draw() {
    const screen = this.#pages.at(-1);
    if (!screen) return;
    const { summary, closed } = screen;
    const other = summary.takenBy && summary.takenBy.id !== this.#me.id ? summary.takenBy.name : "";
    const load = async (/** @type {string} */ id) => (await client.request(`/files/${id}`)).blob();
    const again = (/** @type {number[]} */ letters) =>
      Promise.all(letters.map((id) => post(`${this.#path}/letters/${id}`))).catch((error) =>
        toast(reasonOf(error)),
      );
    this.#transcript.onearlier = this.#pages[0].before ? () => this.#earlier() : undefined;
    this.#transcript.show([
      ...timeline(this.#pages, { steps: this.#details.steps, load, again }),
      ...unsentMessages(this.#outgoing, screen, this.#me.name),
    ]);
    this.#details.show(summary);
    this.#drawHead(summary, other);
    this.#drawState(screen, other);

    const barred = !this.#noting && (other || closed);
    redraw(this.#barrier, barred ? [barred] : [], () =>
      other ? this.#theirs(other) : this.#closed(screen),
    );
    this.#reply.element.hidden = this.#noting || !!barred;
    this.#note.element.hidden = !this.#noting;
    this.#tabs.forEach((tab, index) => {
      tab.ariaPressed = `${this.#noting === (index === 1)}`;
    });
  }

  /** @param {Summary} summary @param {string} other */
  #drawHead({ name, number, channel, paused, waitingSince, takenBy }, other) {
    const where = [channelName(channel), number !== name && number].filter(Boolean).join(" · ");
    const names = () =>
      el("div", "names", {}, el("h2", "name", { dir: "auto" }, name), el("p", "note", {}, where));
    redraw(this.#title, [[name], [name, where]], ({ length }) =>
      length > 1 ? names() : face(name),
    );
    const offers = [!takenBy && "take", !other && (paused || waitingSince) && "resume"];
    const before = this.#controls.textContent;
    redraw(this.#controls, offers.filter(Boolean), (offer) =>
      offer === "take"
        ? act("primary", t("Take over"), () => this.#take(false))
        : act("", t("Hand back to bot"), () => post(`${this.#path}/resume`)),
    );
    if (before && before !== this.#controls.textContent) deafen(this.#controls);
  }

  /** @param {Screen} screen @param {string} other */
  #drawState({ summary: { waitingSince, reason, takenBy, paused }, closing, templates }, other) {
    const holder = other
      ? t("{name} is answering.", { name: other })
      : takenBy && t("You are answering. The bot is silent until you hand back.");
    const bot = paused
      ? t("The bot is silent here.")
      : t("The bot is answering. If you reply, you take over.");
    const wait =
      waitingSince &&
      [t("Waiting {time}", { time: waited(waitingSince) }), reason].filter(Boolean).join(": ");
    const soon = templates
      ? t("Within the hour, only a template will reach this person.")
      : t("Within the hour, nothing will reach this person.");
    const lines = [
      ["warning", wait],
      [holder ? "info" : "neutral", holder || (!(wait && paused) && bot)],
      ["danger", closing && soon],
    ];
    redraw(
      this.#state,
      lines.filter(([, text]) => text),
      ([tone, text]) =>
        el(
          "p",
          `${tone}`,
          {},
          icon(tone === "info" ? "person" : tone === "neutral" ? "chat" : "clock"),
          `${text}`,
        ),
    );
  }

  /** @param {boolean} force */
  async #take(force) {
    await post(`${this.#path}/take`, { force });
    await this.#read();
    this.#write(false);
  }

  /** @param {string} other */
  #theirs(other) {
    const name = { name: other };
    const warning = el("p", "", {}, t("{name} will see that you have it now.", name));
    const take = async () =>
      (await confirmed(t("Take over from {name}?", name), t("Take over"), warning)) &&
      this.#take(true);
    const text = el("p", "", {}, t("{name} is answering this conversation.", name));
    return el("div", "info", {}, text, act("", t("Take over from {name}", name), take));
  }

  /** @param {Screen} screen */
  #closed({ templates }) {
    const send = async () => {
      const chosen = await chooseTemplate((await get(`${this.#path}/templates`)).templates);
      if (chosen) this.#outgoing.send({ kind: "replies", ...chosen });
    };
    const why = templates
      ? t("They haven't written in 24 hours, so only an approved template can reach them.")
      : t("Nothing can reach them until they write again.");
    const text = el("p", "", {}, el("b", "", {}, t("The window has closed.")), " ", why);
    return el("div", "warning", {}, text, templates && act("primary", t("Send a template"), send));
  }
}

/** The pages with a newer last one. What has slid out of that stays, unless a gap has opened.
 * @param {Screen[]} pages @param {Screen} screen */
function joined(pages, screen) {
  const start = screen.before;
  if (start === null || (pages.at(-1)?.position ?? 0) < start) return [screen];
  const early = (/** @type {{ position: number }} */ { position }) => position < start;
  const kept = pages.map((page) => ({
    ...page,
    messages: page.messages.filter(early),
    exchanges: page.exchanges.filter(early),
  }));
  return [...kept.filter(({ exchanges }) => exchanges.length), screen];
}

/** @param {FilePart} part */
function drawSound({ file: { id, mediaType } }) {
  if (!(id && mediaType?.startsWith("audio/"))) return undefined;
  const src = `${client.url}/files/${id}`;
  return el("audio", "", { controls: true, preload: "none", src, ariaLabel: t("Voice note") });
}
