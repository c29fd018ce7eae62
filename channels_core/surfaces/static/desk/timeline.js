/** A conversation's messages as staff read them: with authors, states, notes and the bot's steps. */

import { storedMessages } from "../client/messages.js";
import { clock, dateOf, timeOf } from "./pieces.js";
import { t } from "./words.js";

/** @import { Message, Part } from "../client/types.js" */
/** @import { Outgoing } from "./outgoing.js" */
/** @import { Behind, Screen } from "./types.js" */

/** @type {Record<string, string>} */
const REACHED = {
  pending: t("Sending…"),
  held: t("Will be sent when they next write"),
  sent: t("Sent"),
  delivered: t("Delivered"),
  read: t("Read"),
};
/** @type {Record<string, string>} */
const EVENTS = {
  took_over: "{name} took over",
  handed_back: "{name} handed back to the bot",
  approved: "{name} approved the request",
  rejected: "{name} rejected the request",
};

/** @param {string} id @param {string} text @returns {Part} */
const words = (id, text) => ({ type: "text", id, text });

/** @param {Screen[]} pages Oldest first.
 * @param {{ steps: boolean, load: (id: string) => Promise<Blob>, again: (letters: number[]) => void }} options
 * @returns {Message[]} */
export function timeline(pages, { steps, load, again }) {
  const proposals = new Map(pages.flatMap((page) => page.proposals).map((each) => [each.id, each]));
  const stored = pages.flatMap((page) => page.messages);
  const exchanges = new Map(pages.flatMap((page) => page.exchanges).map((e) => [e.position, e]));
  /** @type {Message[]} */
  const messages = [];
  for (const behind of exchanges.values()) {
    const own = stored.filter(({ position }) => position === behind.position);
    const said = storedMessages({ messages: own, proposals, now: clock.now }, { load });
    const told = said.map((message) => explained(message, behind, again));
    if (steps && behind.steps.length) {
      const parts = behind.steps.map((text, index) => words(`${index}`, text));
      const id = `${behind.position} steps`;
      told.splice(said[0]?.role === "user" ? 1 : 0, 0, { id, role: "step", at: behind.at, parts });
    }
    messages.push(...told);
  }
  const start = pages[0].before === null ? 0 : Date.parse(pages[0].exchanges[0].at);
  const notes = (pages.at(-1)?.notes ?? []).filter(({ at }) => Date.parse(at) >= start).map(noted);
  const time = (/** @type {Message} */ { at }) => Date.parse(at ?? "");
  return [...notes, ...messages].sort((one, two) => time(one) - time(two));
}

/** What has not reached the history yet. @param {Outgoing} outgoing @param {Screen} screen
 * @param {string} name @returns {Message[]} */
export function unsentMessages(outgoing, screen, name) {
  const arrived = new Set(screen.exchanges.map(({ key }) => key));
  return outgoing.unsent
    .filter(({ key }) => !arrived.has(key))
    .map((item) => {
      const { key, kind, text, files = [], state, reason } = item;
      const refused = state === "refused";
      /** @type {Part[]} */
      const parts = files.map(({ name, size }, n) => ({
        type: "file",
        id: `${n}`,
        file: { name, size },
      }));
      return {
        id: `${key} unsent`,
        role: kind === "notes" ? "private" : "staff",
        author: kind === "notes" ? t("Private note by {name}", { name }) : name,
        parts: text ? [...parts, words("text", text)] : parts,
        sending: { state, reason },
        detail: state === "sending" ? REACHED.pending : undefined,
        retry: refused ? () => outgoing.retry(item) : undefined,
        remove: refused ? () => outgoing.remove(item) : undefined,
      };
    });
}

/** @param {Message} message @param {Behind} behind @param {(letters: number[]) => void} again
 * @returns {Message} */
function explained(message, { at, writtenAt, by, remark, reached }, again) {
  if (message.role === "user") {
    const detail = writtenAt ? t("Written {date}", { date: dateOf(writtenAt) }) : timeOf(at);
    return { ...message, author: remark, detail };
  }
  const author = message.role === "staff" ? by || t("Staff") : t("Bot");
  if (!reached || reached.status in REACHED) {
    const detail = [timeOf(at), reached && REACHED[reached.status]].filter(Boolean).join(" · ");
    return { ...message, author, detail };
  }
  const { reason } = reached;
  const retry = reached.letters.length ? () => again(reached.letters) : undefined;
  return { ...message, author, sending: { state: "refused", reason }, retry };
}

/** @param {Screen["notes"][number]} note @returns {Message} */
function noted({ id, kind, by, text, at }) {
  const common = { id: `note ${id}`, at };
  if (kind in EVENTS) {
    return {
      ...common,
      role: "event",
      parts: [words("text", `${t(EVENTS[kind], { name: by })} · ${timeOf(at)}`)],
    };
  }
  const author = t("Private note by {name}", { name: by });
  return { ...common, role: "private", author, detail: timeOf(at), parts: [words("text", text)] };
}
