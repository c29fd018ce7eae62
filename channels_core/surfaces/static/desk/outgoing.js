/** Replies and notes on their way to the server. Each has a key, so that it arrives once. */

import { insist, kept, randomHex } from "../client/http.js";
import { client, post, reasonOf } from "./server.js";

/** @import { Unsent } from "./types.js" */

const NEVER = new AbortController().signal;

/** @type {Map<string, Outgoing>} */
const all = new Map();

addEventListener("beforeunload", (event) => {
  if ([...all.values()].some(({ unsent }) => unsent.some(({ files }) => files?.length))) {
    event.preventDefault();
  }
});

/** One conversation's. They go on, in order, when another is opened, and texts survive a reload. */
export class Outgoing {
  /** Called after each change. One that has arrived is dropped when this has settled.
   * @type {(arrived?: boolean) => unknown} */
  onchange = () => {};
  /** @type {Unsent[]} */
  unsent;
  #id;
  #queue = Promise.resolve();

  /** @param {string} id */
  static of(id) {
    const found = all.get(id) ?? new Outgoing(id);
    all.set(id, found);
    return found;
  }

  /** @param {string} id */
  constructor(id) {
    this.#id = id;
    this.unsent = JSON.parse(kept("sessionStorage", `desk unsent ${id}`) || "[]");
    for (const each of this.unsent) if (each.state !== "refused") this.retry(each);
  }

  /** @param {Omit<Unsent, "key" | "state">} what */
  send(what) {
    /** @type {Unsent} */
    const item = { ...what, key: randomHex(12), state: "sending" };
    this.unsent.push(item);
    this.retry(item);
  }

  /** @param {Unsent} item */
  retry(item) {
    this.#mark(item, "sending");
    this.#queue = this.#queue.then(async () => {
      try {
        await insist(
          () => this.#post(item),
          NEVER,
          () => this.#mark(item, "waiting"),
        );
      } catch (error) {
        return this.#mark(item, "refused", reasonOf(error));
      }
      await this.onchange(true);
      this.remove(item);
    });
  }

  /** @param {Unsent} item */
  remove(item) {
    this.unsent = this.unsent.filter((each) => each !== item);
    this.#changed();
  }

  /** @param {Unsent} item */
  #post({ kind, key, text, template, files }) {
    const path = `/conversations/${this.#id}/${kind}`;
    if (!files?.length) return post(path, { key, text, template });
    const body = new FormData();
    body.append("body", JSON.stringify({ key, text }));
    for (const file of files) body.append("files", file);
    return client.request(path, { method: "POST", body });
  }

  /** @param {Unsent} item @param {Unsent["state"]} state @param {string} [reason] */
  #mark(item, state, reason) {
    Object.assign(item, { state, reason });
    this.#changed();
  }

  #changed() {
    const texts = this.unsent.filter(({ files }) => !files?.length);
    kept("sessionStorage", `desk unsent ${this.#id}`, texts.length ? JSON.stringify(texts) : "");
    this.onchange();
  }
}
