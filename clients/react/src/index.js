"use client";

export { AgentClient } from "../../../channels_core/surfaces/static/client/http.js";
export { agUiChatStream } from "./ag-ui.js";
export { ChatInput, MessageList } from "./chat.js";
export { GenerativeUI } from "./genui.js";
export { AgentProvider } from "./provider.js";
export { useAgentChat } from "./use-agent-chat.js";

/** @typedef {import("../../../channels_core/surfaces/static/client/types.js").ChatStreamRequest} ChatStreamRequest */
/** @typedef {import("../../../channels_core/surfaces/static/client/types.js").Message} Message */
/** @typedef {import("../../../channels_core/surfaces/static/client/types.js").Part} Part */
/** @typedef {import("../../../channels_core/surfaces/static/client/types.js").UiCapabilities} UiCapabilities */
/** @typedef {import("./provider.js").GenuiRegistry} GenuiRegistry */
