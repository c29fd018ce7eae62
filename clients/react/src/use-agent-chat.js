/** A thread's state, as a hook. */

import { useEffect, useMemo, useSyncExternalStore } from "react";
import { Chat } from "../../../channels_core/surfaces/static/client/chat.js";
import { returnToDraft } from "../../../channels_core/surfaces/static/client/composer.js";
import { useAgent } from "./provider.js";

/** @import { Message, UiCapabilities } from "../../../channels_core/surfaces/static/client/types.js" */

/** The chat that each message came from, so that a list needs only the messages.
 * @type {WeakMap<Message, Chat>} */
export const chatOf = new WeakMap();

/** Follow a thread, and write in it. Its `uiCapabilities` win over the provider's.
 * @param {{ threadId?: string, uiCapabilities?: UiCapabilities }} [options] */
export function useAgentChat({ threadId, uiCapabilities } = {}) {
  const agent = useAgent();
  const [chat, subscribe] = useMemo(() => {
    const chat = new Chat(agent.client, threadId);
    chat.onreturn = (text, visitor) => returnToDraft(visitor, text);
    const subscribe = (/** @type {() => void} */ listener) => {
      chat.addEventListener("change", listener);
      return () => chat.removeEventListener("change", listener);
    };
    return [chat, subscribe];
  }, [agent.client, agent.visit, threadId]);
  chat.uiCapabilities = uiCapabilities ?? agent.uiCapabilities;
  useEffect(() => {
    const life = new AbortController();
    chat.connect(life.signal);
    return () => life.abort();
  }, [chat]);

  const read = () => chat.messages;
  const messages = useSyncExternalStore(subscribe, read, read);
  const { status, sendMessage, stop, regenerate, decide, feed } = chat;
  for (const message of messages) chatOf.set(message, chat);
  return {
    messages,
    status,
    sendMessage,
    stop,
    regenerate,
    decide,
    connection: feed.connection,
    paused: feed.page?.paused ?? false,
    loadEarlier: feed.before ? () => feed.earlier() : undefined,
  };
}
