// Talks to a bot with the official client, and prints what the client made of it.
import { HttpAgent } from "@ag-ui/client";

const connect = (threadId, initialMessages) =>
  new HttpAgent({ url: process.argv[2], threadId, initialMessages, headers: { "x-user": "ana" } });
const forwardedProps = { uiCapabilities: { components: [{ name: "OrderSummary", version: 1 }] } };
const tools = [
  { name: "locate", description: "Where the person is.", parameters: { type: "object" } },
];
const report = [];

async function run(agent, message, options) {
  const step = { custom: [] };
  if (message) agent.addMessage({ id: `m${agent.messages.length}`, ...message });
  const { newMessages } = await agent.runAgent(
    { forwardedProps, tools, ...options },
    {
      onCustomEvent: ({ event }) => void step.custom.push(event.value),
      onRunFinishedEvent: ({ event }) => {
        step.outcome = event.outcome;
      },
    },
  );
  report.push({ ...step, messages: newMessages });
  return step.outcome;
}

const agent = connect("t");
await run(agent, { role: "user", content: "Where is A1?" });
const { interrupts } = await run(agent, { role: "user", content: "Refund it" });
const answer = { interruptId: interrupts[0].id, status: "resolved", payload: { approved: true } };
await run(agent, null, { resume: [answer] });
const { pendingToolCallIds } = await run(agent, { role: "user", content: "Where am I?" });
await run(agent, { role: "tool", toolCallId: pendingToolCallIds[0], content: "Lisbon" });
await run(connect("typed"), { role: "user", content: "Refund it" });
const reloaded = connect("typed");
await run(reloaded, { role: "user", content: "ok" });
await run(connect("typed", reloaded.messages), { role: "user", content: "yes" });
await run(connect("restarted"), { role: "user", content: "Crash" });
console.log(JSON.stringify(report));
