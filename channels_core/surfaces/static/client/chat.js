/** One visitor's thread: what is stored, what is being answered, and what is yet to be sent. */

import { Feed } from "./feed.js";
import { backoff, insist, isRefusal, kept, randomHex, sleep } from "./http.js";
import { Draft, storedMessages } from "./messages.js";

/** @import { AgentClient } from "./http.js" */
/** @import * as T from "./types.js" */

/** What a run is asked to do.
 * @typedef {object} Wish
 * @property {string} key
 * @property {string} [text]
 * @property {File[]} [files]
 * @property {boolean} [regenerate]
 * @property {{ values: T.Props, summary: string }} [form]
 * @property {{ id: string, approved: boolean }} [decision]
 */

/** A run from when it is asked for, here or in another tab, until it is in the history. */
class Run {
  id = "";
  /** Until the server has it. @type {T.Sending | undefined} */
  sending;
  /** @type {AsyncIterable<T.Frame> | null} */
  frames = null;
  /** Whether the server has listed it as under way. */
  listed = false;
  ended = false;
  stopping = false;
  requests = new AbortController();

  /** @param {Wish} wish */
  constructor(wish) {
    this.wish = wish;
    this.names = wish.files?.map((file) => file.name) ?? [];
    this.draft = new Draft(`${wish.key} assistant`);
  }

  /** @param {string} [id] @param {string} [key] */
  is(id, key) {
    return key === this.wish.key || id === this.id;
  }
}

/** Fires `change` when `messages`, `status` or anything on its `feed` has changed. */
export class Chat extends EventTarget {
  /** @type {T.Message[]} */
  messages = [];
  /** @type {T.Status} */
  status = "ready";
  /** @type {T.UiCapabilities | undefined} */
  uiCapabilities;
  /** Gets back the text of a message whose files were lost to a reload.
   * @type {((text: string, visitor: string) => void) | undefined} */
  onreturn;
  #visit;
  /** @type {Run[]} */
  #runs = [];
  /** @type {T.Message[]} */
  #stored = [];
  /** @type {Run | undefined} */
  #followed;
  /** A form that comes back keeps the values that were refused, to be mended. @type {T.Props} */
  #submitted = {};
  #posts = Promise.resolve();
  #signal = AbortSignal.abort();
  #name = "";
  /** @type {ReturnType<typeof setTimeout> | undefined} */
  #expiry;

  /** @param {AgentClient} client @param {string} [threadId] */
  constructor(client, threadId = "main") {
    super();
    this.client = client;
    this.#visit = client.visit;
    this.threadId = threadId;
    this.feed = new Feed(client, `/threads/${encodeURIComponent(threadId)}`);
    this.feed.addEventListener("change", () => this.#reconcile());
  }

  /** Stay connected until `life` aborts, or the visitor changes. @param {AbortSignal} life */
  async connect(life) {
    const signal = AbortSignal.any([life, this.#visit]);
    this.#signal = signal;
    globalThis.document?.addEventListener("visibilitychange", () => this.#show(), { signal });
    signal.addEventListener("abort", () => {
      for (const run of this.#runs.splice(0)) run.requests.abort();
      clearTimeout(this.#expiry);
    });
    for (let failures = 0; !signal.aborted; failures++) {
      const settings = await this.client.settings().catch((error) => {
        this.feed.connection = isRefusal(error) ? "signed_out" : "offline";
        this.#update();
      });
      if (settings && !signal.aborted) return this.#begin(settings.visitor, signal);
      await sleep(backoff(failures), signal);
    }
  }

  /** Send a message, once, however long the connection takes to allow it.
   * @param {{ text?: string, files?: File[] }} message */
  sendMessage = ({ text = "", files = [] }) => {
    if (text.trim() || files.length) this.#ask({ key: randomHex(16), text, files });
  };

  /** Have the last message answered anew, if its answer proposed no action. */
  regenerate = () => {
    if (this.#mayRegenerate()) this.#ask({ key: randomHex(16), regenerate: true });
  };

  /** Approve or reject a card. @param {string} id @param {boolean} approved */
  decide = (id, approved) => {
    const earlier = this.#deciding(id);
    if (earlier && earlier.sending?.state !== "refused") return;
    this.#runs = this.#runs.filter((run) => run !== earlier);
    this.#ask({ key: randomHex(16), decision: { id, approved } });
  };

  /** Answer the open form. @type {T.FormPart["submit"]} */
  submit = (values, summary) => {
    if (this.#active().some((run) => run.wish.form)) return;
    this.#runs = this.#runs.filter((run) => !run.wish.form);
    this.#submitted = values;
    this.#ask({ key: randomHex(16), form: { values, summary } });
  };

  /** Stop the answer that is under way. The messages behind it still get theirs. */
  stop = () => {
    const [run] = this.#running();
    if (!run || run.wish.decision) return;
    run.stopping = true;
    this.#cancel(run);
  };

  /** @param {string} visitor @param {AbortSignal} signal */
  #begin(visitor, signal) {
    this.#name = `${this.client.url} ${visitor} ${this.threadId}`;
    /** @type {Wish[]} */
    const unsent = JSON.parse(kept("sessionStorage", `unsent ${this.#name}`) || "[]");
    // A file can't be kept over a reload, and its message must not go without it.
    for (const wish of unsent) if (!wish.files) this.#ask(wish);
    const returned = unsent.flatMap(({ files, text }) => (files && text ? [text] : []));
    if (returned.length) this.onreturn?.(returned.join("\n"), visitor);
    this.#update();
    return this.feed.follow(signal, `agent-chat ${this.#name}`);
  }

  /** @param {Wish} wish */
  #ask(wish) {
    if (this.#runs.some((run) => run.wish.key === wish.key)) return;
    const run = new Run(wish);
    this.#runs.push(run);
    this.#queue(run);
  }

  /** Runs are posted one at a time, so that they keep their order. @param {Run} run */
  #queue(run) {
    const offline = this.#runs.some((each) => each.sending?.state === "waiting");
    run.sending = { state: offline ? "waiting" : "sending" };
    this.#posts = this.#posts.then(() => this.#post(run));
    this.#update();
  }

  /** @param {Run} run */
  async #post(run) {
    const { key, text = "", files = [], regenerate = false, decision, form } = run.wish;
    const posting = new AbortController();
    const signal = AbortSignal.any([run.requests.signal, posting.signal, this.#visit]);
    const post = async () => {
      const { visitor } = await this.client.settings();
      if (decision) {
        return this.client.decide(decision.id, { approved: decision.approved, key }, signal);
      }
      const { threadId, uiCapabilities } = this;
      if (form) {
        return this.client.submit({ threadId, key, uiCapabilities, values: form.values }, signal);
      }
      const request = { threadId, key, message: text, files, regenerate, uiCapabilities, signal };
      return this.client.openChatStream({ ...request, visitor });
    };
    const failed = () => {
      run.sending &&= { state: "waiting" };
      this.#update();
    };
    try {
      const { runId, frames } = await insist(post, signal, failed);
      Object.assign(run, { id: runId, sending: undefined });
      // One stream at a time is enough, and a browser has few connections.
      if (this.#followed) posting.abort();
      else run.frames = frames;
      this.#cancel(run);
    } catch (error) {
      if (!isRefusal(error)) return;
      // A turn that is sent another way doesn't tell the client of a new visitor, but a look does.
      if (error.status === 412) this.feed.refresh();
      const texts = (await this.client.settings().catch(() => null))?.texts;
      const known = { 401: texts?.signed_out, 429: texts?.too_many }[error.status];
      run.sending &&= { state: "refused", reason: known ?? error.message };
      if (regenerate) this.#runs = this.#runs.filter((each) => each !== run);
    }
    if (regenerate || this.feed.connection !== "live") this.feed.refresh();
    this.#update();
  }

  /** @param {Run} run */
  #cancel(run) {
    if (!(run.stopping && run.id)) return;
    insist(() => this.client.cancel(run.id), run.requests.signal).catch(() => {});
  }

  /** @param {Run} run */
  async #follow(run) {
    const { signal } = run.requests;
    this.#followed = run;
    for (let failures = 0, after = 0; !(run.ended || signal.aborted); ) {
      try {
        const frames = run.frames ?? (await this.client.attach(run.id, after, signal));
        run.frames = null;
        run.ended = !frames;
        if (!after) run.draft = new Draft(run.draft.id);
        for await (const frame of frames ?? []) {
          after = frame.number ?? after;
          run.draft.add(frame);
          run.ended = frame.type === "done" || frame.type === "error";
          this.#show();
        }
      } catch (error) {
        run.ended ||= isRefusal(error);
      }
      if (!run.ended) await sleep(backoff(failures++), signal);
    }
    this.#followed = undefined;
    if (!signal.aborted) this.feed.refresh();
    this.#show();
  }

  /** Match the runs here with those that the server has under way, or has finished. */
  #reconcile() {
    const { page, messages, connection } = this.feed;
    for (const { id, key, message, files } of (connection === "live" && page?.runs) || []) {
      const run = this.#runs.find((each) => each.is(id, key)) ?? new Run({ key: key ?? id });
      Object.assign(run, { id, sending: undefined, listed: true, names: files ?? [] });
      run.wish.text = message;
      if (!this.#runs.includes(run)) this.#runs.push(run);
    }
    this.#runs = this.#runs.filter((run) => {
      const pending = connection !== "live" || page?.runs.some(({ id }) => id === run.id);
      const stored = messages.some(({ runId, key }) => run.is(runId, key));
      const over = stored || (!pending && (run.listed || run.ended));
      if (over) run.requests.abort();
      return !over;
    });
    this.#update();
  }

  /** @param {string} id */
  #deciding(id) {
    return this.#runs.find((run) => run.wish.decision?.id === id);
  }

  #active() {
    return this.#runs.filter((run) => run.sending?.state !== "refused");
  }

  #running() {
    return this.#active().filter((run) => !run.ended && run.sending?.state !== "waiting");
  }

  #mayRegenerate() {
    return this.feed.page?.regenerable && !this.#runs.length;
  }

  /** After any change but a run's next frame. */
  #update() {
    if (this.#signal.aborted) return;
    const { feed, client } = this;
    this.#stored = storedMessages(feed, {
      card: (id) => {
        const run = this.#deciding(id);
        const sending = run && (run.sending ?? { state: /** @type {const} */ ("sending") });
        return { sending, decide: (approved) => this.decide(id, approved) };
      },
      answer: this.#active().length ? undefined : (text) => this.sendMessage({ text }),
      form: (form) => {
        const refused = Object.keys(form.problems).length ? this.#submitted : {};
        const answer = (/** @type {string} */ text) => this.sendMessage({ text });
        const values = { ...form.values, ...refused };
        return { form: { ...form, values }, submit: this.submit, answer };
      },
      load: async (id) => (await client.request(`/files/${encodeURIComponent(id)}`)).blob(),
    });
    const last = this.#stored.at(-1);
    if (last && this.#mayRegenerate()) last.regenerate = this.regenerate;

    const wishes = this.#runs
      .filter(({ wish, sending }) => sending && !wish.regenerate)
      // A refused card offers both choices again, so a reload must not make one.
      .filter(({ wish, sending }) => !(wish.decision && sending?.state === "refused"))
      .map(({ wish, names }) => ({ ...wish, files: names.length ? [] : undefined }));
    if (this.#name) kept("sessionStorage", `unsent ${this.#name}`, JSON.stringify(wishes));

    const waits = [...feed.proposals.values()]
      .map((each) => (each.state === "open" ? Date.parse(each.expiresAt) - feed.now() : 0))
      .filter((wait) => wait > 0);
    clearTimeout(this.#expiry);
    if (waits.length) this.#expiry = setTimeout(() => this.#update(), Math.min(...waits, 2 ** 30));
    this.#show();
  }

  #show() {
    // A tab that nobody sees leaves the connection to others, and waits for the whole answer.
    const waiting = globalThis.document?.hidden ? [] : this.#runs;
    const next = this.#runs.find((run) => run.frames) ?? waiting.find((r) => r.id && !r.ended);
    if (next && !this.#followed) this.#follow(next);
    const failed = this.#runs.some((run) => run.sending?.state === "refused");
    this.status = failed ? "error" : "ready";
    if (this.#running().length)
      this.status = this.#followed?.draft.writing ? "streaming" : "submitted";
    this.messages = [...this.#stored, ...this.#runs.flatMap((run) => this.#messagesOf(run))];
    this.dispatchEvent(new Event("change"));
  }

  /** @param {Run} run @returns {T.Message[]} */
  #messagesOf(run) {
    const { wish, names, sending, draft } = run;
    const id = `${wish.key} user`;
    /** @type {T.Part[]} */
    const parts = names.map((name, n) => ({ type: "file", id: `${id} ${n}`, file: { name } }));
    const text = wish.form?.summary ?? wish.text;
    if (text) parts.push({ type: "text", id: `${id} text 0`, text });
    const remove = () => {
      this.#runs = this.#runs.filter((each) => each !== run);
      this.#update();
    };
    const ways = sending?.state === "refused" ? { retry: () => this.#queue(run), remove } : {};
    /** @type {T.Message[]} */
    const both = [
      { id, role: "user", parts, sending, ...ways },
      { id: draft.id, role: "assistant", parts: draft.parts },
    ];
    return both.filter((message) => message.parts.length);
  }
}
