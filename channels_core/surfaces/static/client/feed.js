/** A conversation's stored messages, kept up to date from its live stream. */

import { backoff, events, insist, isRefusal, sleep } from "./http.js";

/** @import { AgentClient } from "./http.js" */
/** @import { Connection, Page, StoredMessage, StoredProposal } from "./types.js" */

const PAGE = 25;
const LOOK = 10_000;

/** Fires `change`. `path` is a route that gives pages, with the stream at `path/live`. */
export class Feed extends EventTarget {
  /** @type {StoredMessage[]} */
  messages = [];
  /** @type {Map<string, StoredProposal>} */
  proposals = new Map();
  /** The latest page, which has the conversation's state. @type {Page | undefined} */
  page;
  /** Where earlier messages end, if there are any. @type {number | null} */
  before = null;
  /** @type {Connection} */
  connection = "connecting";
  #skew = 0;
  #client;
  #path;
  #attempt = new AbortController();
  #running = AbortSignal.abort();
  /** @type {Promise<void> | undefined} */
  #loading;

  /** @param {AgentClient} client @param {string} path */
  constructor(client, path) {
    super();
    this.#client = client;
    this.#path = path;
  }

  /** Follow the conversation until the signal aborts.
   *
   * A browser has six connections to a host for all its tabs. So of the tabs that give the same
   * `name`, one keeps the stream open, and tells the others when to look.
   * @param {AbortSignal} signal @param {string} name */
  async follow(signal, name) {
    const tabs = new BroadcastChannel(name);
    const locks = globalThis.navigator?.locks;
    const stopped = new Promise((resolve) => signal.addEventListener("abort", resolve));
    let leads = !locks;
    const lead = () => {
      leads = true;
      if (this.page) this.refresh();
      return stopped;
    };
    locks?.request(name, { signal }, lead).catch(() => {
      leads = true;
    });
    tabs.onmessage = () => leads || this.refresh();
    stopped.then(() => this.refresh());
    this.#running = signal;

    for (let failures = 0; !signal.aborted; ) {
      this.#attempt = new AbortController();
      const attempt = this.#attempt.signal;
      try {
        for await (const page of await this.#open(attempt)) {
          attempt.throwIfAborted();
          failures = 0;
          this.#apply(page);
          if (!leads) break;
          tabs.postMessage(null);
        }
        await sleep(leads ? backoff(failures++) : LOOK, attempt);
      } catch (error) {
        if (attempt.aborted) continue;
        const refused = isRefusal(error) && [401, 403].includes(error.status);
        this.connection = refused ? "signed_out" : "offline";
        this.dispatchEvent(new Event("change"));
        await sleep(backoff(failures++), attempt);
      }
    }
    tabs.close();
  }

  /** Look now. Every page from here on was read after this call. */
  refresh() {
    this.#attempt.abort();
  }

  /** The time by the server's clock, since the device's may be wrong. */
  now() {
    return Date.now() + this.#skew;
  }

  /** Add the page before the first one that is here. */
  earlier() {
    this.#loading ??= this.#earlier().finally(() => {
      this.#loading = undefined;
    });
    return this.#loading;
  }

  async #earlier() {
    const { before } = this;
    const path = `${this.#path}?html=1&limit=${PAGE}&before=${before}`;
    const read = async () => (await this.#client.request(path)).json();
    /** @type {Page | null} */
    const page = before && (await insist(read, this.#running).catch(() => null));
    if (!page || before !== this.before) return;
    this.messages = [...page.messages, ...this.messages];
    this.before = page.before;
    for (const each of page.proposals) {
      if (!this.proposals.has(each.id)) this.proposals.set(each.id, each);
    }
    this.dispatchEvent(new Event("change"));
  }

  /** @param {AbortSignal} signal @returns {Promise<AsyncGenerator<Page>>} */
  async #open(signal) {
    const path = `${this.#path}/live?html=1&limit=${PAGE}&after=${this.page?.position ?? 0}`;
    return events(await this.#client.request(path, { signal }));
  }

  /** @param {Page} page */
  #apply(page) {
    this.messages = page.after ? [...this.messages, ...page.messages] : page.messages;
    this.before = page.after ? this.before : page.before;
    for (const each of page.proposals) this.proposals.set(each.id, each);
    this.page = page;
    this.#skew = Date.parse(page.now) - Date.now();
    this.connection = "live";
    this.dispatchEvent(new Event("change"));
  }
}
