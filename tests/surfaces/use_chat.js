// The `Chat` behind `useChat`. Each line of input calls a method, and is answered with its state.
import { createInterface } from "node:readline";
import { setTimeout } from "node:timers/promises";
import { Chat } from "@ai-sdk/react";
import { DefaultChatTransport, lastAssistantMessageIsCompleteWithApprovalResponses } from "ai";

const [api, body, rule] = process.argv.slice(2);
let finished;
const chat = new Chat({
  id: "t",
  transport: new DefaultChatTransport({
    api,
    headers: { "x-user": "ana" },
    body: JSON.parse(body),
  }),
  sendAutomaticallyWhen: rule
    ? new Function(`${rule}; return answered;`)()
    : lastAssistantMessageIsCompleteWithApprovalResponses,
  onToolCall: ({ toolCall }) => {
    throw new Error(`The page was asked to run ${toolCall.toolName}.`);
  },
  onFinish: () => finished?.(),
});

let resuming;
chat.beginResuming = async () => {
  resuming = chat.resumeStream();
  while (chat.status !== "streaming") await setTimeout(10);
};
chat.endResuming = () => resuming;
chat.press = (answer) => chat.addToolApprovalResponse(answer); // It waits for no response.
chat.forgetAnswer = () => (chat.messages = chat.messages.slice(0, -1));
chat.sendFile = ({ text, bytes }) => {
  const url = `data:text/plain;base64,${Buffer.alloc(bytes, text).toString("base64")}`;
  return chat.sendMessage({ text, files: [{ type: "file", mediaType: "text/plain", url }] });
};

for await (const line of createInterface({ input: process.stdin })) {
  const [method, argument] = JSON.parse(line);
  const answered = new Promise((resolve) => (finished = resolve));
  await chat[method](argument ?? undefined);
  if (method === "addToolApprovalResponse") await answered;
  const state = { messages: chat.messages, error: chat.error?.message };
  console.log(JSON.stringify(state, (key, value) => (key === "url" ? value.slice(0, 999) : value)));
}
