/** Requests to the bot's routes, their event streams, and trying again. */

/** @import { ChatStreamRequest, Frame, RunStream, Settings } from "./types.js" */

/** The server writes at least every 15 seconds. */
const SILENCE = 40_000;

/** An answer with an error's status. */
export class Refusal extends Error {
  /** @param {number} status @param {string} message */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/** Whether the server turned a request down. After any other error, it may have been taken.
 * @param {unknown} error @returns {error is Refusal} */
export const isRefusal = (error) =>
  error instanceof Refusal && error.status < 500 && error.status !== 408;

/** @param {Response} response */
export async function checked(response) {
  if (response.ok) return response;
  const body = await response.json().catch(() => null);
  throw new Refusal(response.status, typeof body?.detail === "string" ? body.detail : "");
}

/** The JSON of each server-sent event, with its id as `number`.
 * @template T @param {Response} response @returns {AsyncGenerator<T>} */
export async function* events(response) {
  const reader = response.body?.pipeThrough(new TextDecoderStream()).getReader();
  const cancel = () => reader?.cancel().catch(() => {});
  let rest = "";
  let number;
  try {
    while (reader) {
      const timer = setTimeout(cancel, SILENCE);
      const { done, value } = await reader.read().finally(() => clearTimeout(timer));
      if (done) return;
      const lines = value.split("\n");
      lines[0] = rest + lines[0];
      rest = lines.pop() ?? "";
      for (const line of lines) {
        if (line.startsWith("id:")) number = Number(line.slice(3));
        if (line.startsWith("data:")) yield { ...JSON.parse(line.slice(5)), number };
      }
    }
  } finally {
    cancel();
  }
}

/** Ends after a time, or when a signal or the network's return cuts it short.
 * @param {number} milliseconds @param {AbortSignal} signal @returns {Promise<void>} */
export function sleep(milliseconds, signal) {
  return new Promise((resolve) => {
    const wake = () => {
      clearTimeout(timer);
      signal.removeEventListener("abort", wake);
      globalThis.removeEventListener?.("online", wake);
      resolve();
    };
    const timer = setTimeout(wake, signal.aborted ? 0 : milliseconds);
    signal.addEventListener("abort", wake);
    globalThis.addEventListener?.("online", wake);
  });
}

/** How long to wait after so many failures. Visitors must not all come back at once.
 * @param {number} failures */
export const backoff = (failures) => Math.min(300 * 1.6 ** failures, 8000) * (0.5 + Math.random());

/** Try until it works, the server refuses it, or the signal aborts.
 * @template T @param {() => Promise<T>} attempt @param {AbortSignal} signal
 * @param {() => void} [failed] */
export async function insist(attempt, signal, failed) {
  for (let failures = 0; ; failures++) {
    signal.throwIfAborted();
    try {
      return await attempt();
    } catch (error) {
      if (isRefusal(error) || signal.aborted) throw error;
      failed?.();
      await sleep(backoff(failures), signal);
    }
  }
}

/** @param {number} bytes */
export const randomHex = (bytes) =>
  [...crypto.getRandomValues(new Uint8Array(bytes))]
    .map((byte) => byte.toString(16).padStart(2, "0"))
    .join("");

/** Read a stored value, or write one. A browser may forbid both.
 * @param {"localStorage" | "sessionStorage"} where @param {string} key @param {string} [value] */
export function kept(where, key, value) {
  try {
    if (value) globalThis[where].setItem(`agent-chat ${key}`, value);
    if (value === "") globalThis[where].removeItem(`agent-chat ${key}`);
    return globalThis[where].getItem(`agent-chat ${key}`) ?? "";
  } catch {
    return value ?? "";
  }
}

/** @typedef {() => Record<string, string> | Promise<Record<string, string>>} GetHeaders */

/** The connection to one bot's `chat_router`. */
export class AgentClient {
  #getHeaders;
  #token = "";
  #expected = "";
  #visit = new AbortController();
  #changes = 0;
  /** @type {Promise<Settings> | undefined} */
  #settings;

  /** @param {{ url?: string, getHeaders?: GetHeaders }} [options] */
  constructor({ url = "/agent", getHeaders } = {}) {
    this.url = url.replace(/\/$/, "");
    this.#getHeaders = getHeaders;
  }

  /** Aborts when the server finds that someone else has signed in. It is then the next visitor's. */
  get visit() {
    return this.#visit.signal;
  }

  /** Throws a Refusal for an error's status.
   * @param {string} path @param {RequestInit} [init] @param {unknown} [json] A body to post. */
  async request(path, init = {}, json = undefined) {
    const [visit, expected] = [this.#visit, path !== "/settings" && this.#expected];
    const headers = new Headers({ ...this.#identity(), ...(await this.#getHeaders?.()) });
    if (expected) headers.set("agent-expected-visitor", expected);
    if (init.body) headers.set("x-requested-with", "fetch");
    if (json) headers.set("content-type", "application/json");
    const post = json ? { method: "POST", body: JSON.stringify(json) } : {};
    const options = { headers, ...post, ...init };
    const response = await fetch(this.url + path, { credentials: "include", ...options });
    if (response.status === 412 && expected && visit === this.#visit) {
      this.#settings = undefined;
      this.#visit = new AbortController();
      this.#changes++;
      visit.abort();
    }
    return checked(response);
  }

  /** Asked once in a visit, and before all else, since its answer may bring the visitor's cookie. */
  settings() {
    this.#settings ??= this.#introduce().catch((error) => {
      this.#settings = undefined;
      throw error;
    });
    return this.#settings;
  }

  /** @returns {Promise<Settings>} */
  async #introduce() {
    // A browser that keeps no cookie is someone else at every request.
    if (this.#changes) await sleep(backoff(this.#changes - 1), this.visit);
    const settings = await (await this.request("/settings")).json();
    this.#expected = settings.visitor;
    return settings;
  }

  /** Start a turn. Override this to send turns another way.
   * @param {ChatStreamRequest} request @returns {Promise<RunStream>} */
  async openChatStream({ files, signal, visitor: _, ...fields }) {
    const json = { ...fields, previews: true };
    if (!files.length) return runStream(await this.request("/chat?html=1", { signal }, json));
    const body = new FormData();
    body.append("body", JSON.stringify(json));
    for (const file of files) body.append("files", file);
    return runStream(await this.request("/chat?html=1", { method: "POST", body, signal }));
  }

  /** Answer the thread's open form.
   * @param {Pick<ChatStreamRequest, "threadId" | "key" | "uiCapabilities"> & { values: object }} fields
   * @param {AbortSignal} signal */
  async submit(fields, signal) {
    return runStream(await this.request("/chat?html=1", { signal }, { ...fields, previews: true }));
  }

  /** @param {string} proposalId @param {{ approved: boolean, key: string }} decision
   * @param {AbortSignal} signal */
  async decide(proposalId, decision, signal) {
    return runStream(await this.request(`/proposals/${proposalId}?html=1`, { signal }, decision));
  }

  /** A run's frames after the one with this number. Null if it has ended there.
   * @param {string} runId @param {number} after @param {AbortSignal} signal */
  async attach(runId, after, signal) {
    const response = await this.request(`/chat/${runId}/stream?html=1&after=${after}`, { signal });
    return response.status === 204 ? null : runStream(response).frames;
  }

  /** @param {string} runId */
  async cancel(runId) {
    await this.request(`/chat/${runId}/cancel`, {}, {});
  }

  /** On another site the bot's cookie is a third party's, so that site keeps the visitor's token.
   * @returns {Record<string, string>} */
  #identity() {
    const here = globalThis.location;
    if (here && new URL(this.url, here.href).origin === here.origin) return {};
    const key = `visitor ${this.url}`;
    this.#token ||= kept("localStorage", key) || kept("localStorage", key, randomHex(32));
    return { "agent-visitor": this.#token };
  }
}

/** @param {Response} response @returns {RunStream} */
export function runStream(response) {
  const runId = response.headers.get("x-run-id");
  // A Wi-Fi network's sign-in page answers every request with 200.
  if (!runId) throw new Error("The answer is not the bot's.");
  return { runId, frames: /** @type {AsyncGenerator<Frame>} */ (events(response)) };
}
