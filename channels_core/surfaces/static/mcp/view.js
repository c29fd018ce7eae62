/** The MCP Apps view: a tool's result as the parts of a message, and the bridge to its host. */

import { button, el, icon } from "../client/dom.js";
import { drawPart } from "../client/parts.js";

/** @import * as T from "../client/types.js" */
/** @typedef {{ parts: T.Part[], texts: T.Texts, language?: string, files?: object[] }} View */
/** @typedef {{ content?: { type: string, text?: string }[], _meta?: Record<string, string> }} Result */
/** @typedef {{ theme?: string, styles?: { variables?: Record<string, string> } }} Host */

const VIEW = "agent-channels/view";
const page = document.documentElement;
/** @type {Map<number, (reply: { result: unknown, error?: { message: string } }) => void>} */
const awaited = new Map();
let requests = 0;

/** @param {object} message */
const post = (message) => parent.postMessage({ jsonrpc: "2.0", ...message }, "*");

/** @template Reply @param {string} method @param {object} params @returns {Promise<Reply>} */
function request(method, params) {
  return new Promise((resolve, reject) => {
    awaited.set(++requests, ({ result, error }) =>
      error ? reject(new Error(error.message)) : resolve(/** @type {Reply} */ (result)),
    );
    post({ id: requests, method, params });
  });
}

/** @param {Result} result */
const wordsOf = ({ content = [] }) => content.filter((each) => each.type === "text");

/** @param {Result} result */
function show(result) {
  /** @type {View} */
  const view = JSON.parse(result._meta?.[VIEW] ?? '{"parts": []}');
  const words = wordsOf(result).map(
    ({ text }) => /** @type {T.TextPart} */ ({ type: "text", text }),
  );
  page.lang = view.language ?? "";
  const files = result.content?.filter((each) => each.type === "resource");
  draw({ ...view, files, parts: view.parts.length ? view.parts : words });
}

/** @param {View} view @param {T.Sending} [sending] */
function draw(view, sending) {
  const parts = view.parts.map((part) =>
    part.type === "proposal" && part.state === "open"
      ? { ...part, sending, decide: decide.bind(null, view, part.proposalId) }
      : part,
  );
  const files = [...(view.files ?? [])];
  const style = {
    ...view,
    file: (/** @type {T.FilePart} */ part) => offer(part, files.shift(), view),
  };
  document.querySelector("main")?.replaceChildren(...parts.map((part) => drawPart(part, style)));
}

/** A sandbox saves nothing, so the host does.
 * @param {T.FilePart} part @param {object | undefined} resource @param {View} view */
function offer({ file }, resource, { texts }) {
  const note = el("span", "note");
  const save = () =>
    request("ui/download-file", { contents: [resource] }).catch(() =>
      note.replaceChildren(texts.unavailable),
    );
  const label = el("span", "label", {}, el("bdi", "name", {}, file.name), note);
  return button("file", save, el("span", "about", {}, icon("file"), label, icon("download")));
}

/** @param {View} view @param {string} proposal @param {boolean} approved */
async function decide(view, proposal, approved) {
  draw(view, { state: "sending" });
  const call = { name: "agent_channels_decide", arguments: { proposal, approved } };
  /** @type {Result | undefined} */
  const result = await request("tools/call", call).catch(() => undefined);
  if (!result?._meta?.[VIEW]) {
    // With no answer, it may have run. Pressing again is safe, and fetches that result.
    const refused = (result && wordsOf(result)[0]?.text) ?? view.texts.outcome_unknown;
    return draw({ ...view, texts: { ...view.texts, refused } }, { state: "refused" });
  }
  show(result);
  // A view's call goes past the model, which would otherwise think that nothing has run.
  request("ui/update-model-context", { content: wordsOf(result) }).catch(console.warn);
}

/** @param {Host} [host] */
function adopt({ theme, styles } = {}) {
  if (theme) page.style.colorScheme = theme;
  for (const each of Object.entries(styles?.variables ?? {})) page.style.setProperty(...each);
}

addEventListener("message", ({ source, data }) => {
  if (source !== parent || data?.jsonrpc !== "2.0") return;
  const { id, method, params } = data;
  if (!method) awaited.get(id)?.(data);
  else if (method === "ui/notifications/tool-result") show(params);
  else if (method === "ui/notifications/host-context-changed") adopt(params);
  else if (method === "ping" || method === "ui/resource-teardown") post({ id, result: {} });
});

addEventListener("click", (event) => {
  const url = event.target instanceof Element && event.target.closest("a")?.href;
  if (!url) return;
  event.preventDefault(); // A sandbox opens no tab.
  request("ui/open-link", { url }).catch(console.warn);
});

const appInfo = { name: "agent-channels", version: "1" };
const hello = { appInfo, appCapabilities: {}, protocolVersion: "2026-01-26" };
request("ui/initialize", hello).then((/** @type {{ hostContext?: Host }} */ { hostContext }) => {
  adopt(hostContext);
  post({ method: "ui/notifications/initialized", params: {} });
  new ResizeObserver(() => {
    const height = Math.ceil(page.getBoundingClientRect().height);
    post({ method: "ui/notifications/size-changed", params: { height } });
  }).observe(page);
});
