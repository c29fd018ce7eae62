/** Stored messages, and the frames of a run, as messages made of parts. */

/** @typedef {Pick<import("./feed.js").Feed, "messages" | "proposals" | "now"> & { page?: Page }} Feed */
/** @import { Form, FormPart, Frame, Message, Page, Part, ProposalPart, StoredMessage, TextPart } from "./types.js" */

/** What a person may do with the parts. Without one, its part only shows.
 * @typedef {object} Actions
 * @property {(id: string) => Pick<ProposalPart, "decide" | "sending">} [card]
 * @property {(text: string) => void} [answer]
 * @property {(form: Form) => Omit<FormPart, "type" | "id">} [form] Without it, a form is its questions.
 * @property {(id: string) => Promise<Blob>} [load]
 */

/** An id stays the same from a run's first frame to its place in the history.
 * @param {Pick<Message, "id" | "parts">} message @param {Part["type"]} type */
export const nextId = ({ id, parts }, type) =>
  `${id} ${type} ${parts.filter((part) => part.type === type).length}`;

/** One message for each speaker in each exchange.
 * @param {Feed} feed @param {Actions} [actions] */
export function storedMessages(feed, actions = {}) {
  /** @type {Map<string, Message>} */
  const messages = new Map();
  // A form stays open through what the app sends after it.
  const open = feed.messages.findLast(
    (each) => each.role !== "assistant" || each.question || each.proposalId,
  );
  for (const stored of feed.messages) {
    const { role, at } = stored;
    if (role === "tool") continue;
    const id = `${stored.key ?? stored.runId ?? stored.position} ${role}`;
    const message = messages.get(id) ?? { id, role, at, parts: [] };
    const answer = stored.position === feed.page?.position ? actions.answer : undefined;
    const form = stored.question?.form;
    if (form && actions.form) {
      const first = !Object.keys({ ...form.values, ...form.problems }).length;
      const text = form.text || (form.schema.title ?? "");
      if (first)
        message.parts.push({ type: "text", id: `${id} intro`, text, html: form.html || undefined });
      if (stored === open)
        message.parts.push({ type: "form", id: `${id} form`, ...actions.form(form) });
    } else {
      message.parts.push(...partsOf(stored, message, feed, { ...actions, answer }));
    }
    if (message.parts.length) messages.set(id, message);
  }
  return [...messages.values()];
}

/** @param {StoredMessage} stored @param {Message} message @param {Feed} feed
 * @param {Actions} actions @returns {Generator<Part>} */
function* partsOf({ text, html, ui, proposalId, question, files }, message, feed, actions) {
  const { card, answer, load } = actions;
  for (const [index, file] of (files ?? []).entries()) {
    const { id } = file;
    const loading = id && load ? { load: () => load(id) } : {};
    yield { type: "file", id: `${nextId(message, "file")} ${index}`, file, ...loading };
  }
  const proposal = feed.proposals.get(proposalId ?? "");
  if (ui) {
    yield { ...ui, type: "ui", id: nextId(message, "ui") };
  } else if (proposal) {
    const { id, byStaff, referred, expiresAt } = proposal;
    const lapsed = proposal.state === "open" && Date.parse(expiresAt) <= feed.now();
    const state = lapsed ? "expired" : proposal.withdrawn ? "withdrawn" : proposal.state;
    const deciding = state === "open" ? card?.(id) : {};
    yield {
      type: "proposal",
      id,
      proposalId: id,
      text,
      html,
      state,
      byStaff,
      referred,
      ...deciding,
    };
  } else if (text && html !== "") {
    yield { type: "text", id: nextId(message, "text"), text: question?.text ?? text, html };
    if (question) yield { ...question, type: "question", id: nextId(message, "question"), answer };
  }
}

/** The parts of an answer that is being written. A card or a question comes with its commit. */
export class Draft {
  /** @type {Part[]} */
  parts = [];
  /** Whether the last thing that came is text that may go on. */
  writing = false;
  /** @type {string | undefined} */
  #of;

  /** @param {string} id */
  constructor(id) {
    this.id = id;
  }

  /** @param {Frame} frame */
  add(frame) {
    const last = this.parts.at(-1);
    const passage = this.writing && last?.type === "text" ? last : undefined;
    if (frame.type === "text") {
      this.#write(frame.text, frame.of, frame.of === this.#of ? passage : undefined);
    } else if (frame.type === "html") {
      if (passage) this.#put({ ...passage, html: frame.html, tail: "" });
    } else if (frame.type !== "meta") {
      this.writing = false;
      this.#mark(frame);
    }
  }

  /** @param {string} text @param {string | undefined} of @param {TextPart} [passage] */
  #write(text, of, passage) {
    this.#of = of;
    this.writing = of !== "proposal" && of !== "question";
    if (!this.writing) return;
    if (passage) this.#put({ ...passage, text: passage.text + text, tail: passage.tail + text });
    else this.#put({ type: "text", id: nextId(this, "text"), text: text.trimStart(), tail: "" });
  }

  /** @param {Frame} frame */
  #mark(frame) {
    const preview = this.parts.find((part) => part.type === "ui" && part.partial);
    if (frame.type === "ui") this.#put({ ...frame, id: preview?.id ?? nextId(this, "ui") });
    if (frame.type === "restart") this.parts = [];
    if (frame.type === "tool-result" && frame.failed) {
      this.parts = this.parts.filter((part) => part !== preview);
    }
  }

  /** @param {Part} part */
  #put(part) {
    const known = this.parts.some(({ id }) => id === part.id);
    this.parts = known
      ? this.parts.map((each) => (each.id === part.id ? part : each))
      : [...this.parts, part];
  }
}
