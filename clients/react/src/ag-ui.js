/** A turn over AG-UI. */

import { checked, events, runStream } from "../../../channels_core/surfaces/static/client/http.js";

/** @import { ChatStreamRequest, Frame, RunStream, Ui } from "../../../channels_core/surfaces/static/client/types.js" */
/** @typedef {{ type: string, delta: string, name: string, value: Ui }} AgUiEvent */

/** For an `AgentClient` whose `openChatStream` calls it. All else stays on the native routes.
 * @param {ChatStreamRequest} request
 * @param {{ url: string, headers?: Record<string, string>, fetch?: typeof fetch }} options
 * @returns {Promise<RunStream>} */
export async function agUiChatStream(request, { url, headers, fetch: post = fetch }) {
  const { threadId, visitor, key, message, files, regenerate, uiCapabilities, signal } = request;
  const content = [{ type: "text", text: message }, ...(await Promise.all(files.map(filePart)))];
  const input = {
    threadId,
    runId: key,
    messages: regenerate ? [] : [{ id: key, role: "user", content }],
    forwardedProps: { uiCapabilities, regenerate, previews: true, live: true },
  };
  const response = await post(url, {
    method: "POST",
    headers: { ...headers, "content-type": "application/json", "agent-expected-visitor": visitor },
    body: JSON.stringify(input),
    credentials: "same-origin",
    signal,
  });
  return { ...runStream(await checked(response)), frames: frames(events(response)) };
}

/** @param {AsyncIterable<AgUiEvent>} stream @returns {AsyncGenerator<Frame>} */
async function* frames(stream) {
  for await (const { type, delta, name, value } of stream) {
    if (type === "TEXT_MESSAGE_CONTENT") yield { type: "text", text: delta };
    if (type === "CUSTOM" && name === "agora.ui") yield { ...value, type: "ui" };
    if (type === "TOOL_CALL_START") yield { type: "tool-call" };
    if (type === "MESSAGES_SNAPSHOT") yield { type: "restart" };
    if (type === "RUN_FINISHED") yield { type: "done" };
    if (type === "RUN_ERROR") yield { type: "error" };
  }
}

/** @param {File} file */
async function filePart(file) {
  const reader = new FileReader();
  await new Promise((resolve, reject) => {
    Object.assign(reader, { onload: resolve, onerror: reject }).readAsDataURL(file);
  });
  const mimeType = file.type || "application/octet-stream";
  const value = `${reader.result}`.replace(/^[^,]*,/, "");
  const type = /^(image|video)\//.exec(mimeType)?.[1] ?? "document";
  return { type, source: { type: "data", value, mimeType }, metadata: { filename: file.name } };
}
