// A chat route on the AI SDK. Its model answers with the prompt that it was given, as JSON.
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { convertToModelMessages, jsonSchema, simulateReadableStream, streamText, tool } from "ai";
import { MockLanguageModelV4 } from "ai/test";

function answer(prompt) {
  const wantsOrder = JSON.stringify(prompt.at(-1).content).includes("Where is A1?");
  const input = JSON.stringify({ order_id: "A1" });
  const parts = wantsOrder
    ? [{ type: "tool-call", toolCallId: "c1", toolName: "order", input }]
    : [
        { type: "text-start", id: "t" },
        { type: "text-delta", id: "t", delta: JSON.stringify(prompt) },
        { type: "text-end", id: "t" },
      ];
  const finishReason = { unified: wantsOrder ? "tool-calls" : "stop" };
  const usage = { inputTokens: { total: 1 }, outputTokens: { total: 1 } };
  return [...parts, { type: "finish", finishReason, usage }];
}

const model = new MockLanguageModelV4({
  doStream: async ({ prompt }) => ({ stream: simulateReadableStream({ chunks: answer(prompt) }) }),
});
const tools = { order: tool({ inputSchema: jsonSchema({ type: "object" }) }) };

const server = createServer(async (request, response) => {
  const messages = await convertToModelMessages((await json(request)).messages);
  streamText({ model, messages, tools }).pipeUIMessageStreamToResponse(response);
});
server.listen(0, "127.0.0.1", () => console.log(server.address().port));
