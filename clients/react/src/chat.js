/** The list of messages, and the box to write in. */

import { createElement, useLayoutEffect, useRef } from "react";
import { Composer } from "../../../channels_core/surfaces/static/client/composer.js";
import { el } from "../../../channels_core/surfaces/static/client/dom.js";
import { Transcript } from "../../../channels_core/surfaces/static/client/transcript.js";
import { GenerativeUI } from "./genui.js";
import { useShadow } from "./shadow.js";
import { chatOf } from "./use-agent-chat.js";

/** @import { Message, Status, UiPart } from "../../../channels_core/surfaces/static/client/types.js" */
/** @typedef {{ className?: string, style?: import("react").CSSProperties }} Looks */

/** @param {UiPart} part */
const component = (part) => el("div", "own", {}, el("slot", "", { name: part.id }));

/** Draws text, cards, questions and files, and each component by `GenerativeUI`.
 * Given a height, it scrolls, and keeps to the end unless the reader has scrolled up.
 * @param {{ messages: Message[], status?: Status } & Looks} props */
export function MessageList({ messages, status, className, style }) {
  const [ref, transcript] = useShadow(
    ({ texts, language }) => new Transcript({ texts, language, component }),
  );
  useLayoutEffect(() => {
    if (!transcript) return;
    const feed = chatOf.get(messages[0])?.feed;
    transcript.onearlier = feed?.before ? () => feed.earlier() : undefined;
    transcript.show(messages, status);
  }, [transcript, messages, status]);
  const components = messages
    .flatMap((message) => message.parts)
    .filter((part) => part.type === "ui")
    .map((part) =>
      createElement("div", { key: part.id, slot: part.id }, createElement(GenerativeUI, { part })),
    );
  return createElement("div", { ref, className, style }, transcript && components);
}

/** Enter sends, and Shift+Enter begins a new line. A draft lasts over a reload.
 * @param {{
 *   onSubmit: (text: string, files: File[]) => unknown,
 *   onStop?: () => void,
 *   status?: Status,
 *   attachments?: boolean,
 * } & Looks} props With `onStop` and `status`, it has Stop. With `attachments`, it takes files. */
export function ChatInput(props) {
  const { onStop, status, attachments = false, className, style } = props;
  const latest = useRef(props);
  latest.current = props;
  const [ref, composer] = useShadow(
    (settings) =>
      new Composer({
        settings,
        attachments,
        name: settings.visitor,
        send: (text, files) => latest.current.onSubmit(text, files),
        stop: () => latest.current.onStop?.(),
      }),
  );
  const working = !!onStop && (status === "submitted" || status === "streaming");
  useLayoutEffect(() => {
    if (composer) composer.working = working;
  }, [composer, working]);
  return createElement("div", { ref, className, style });
}
