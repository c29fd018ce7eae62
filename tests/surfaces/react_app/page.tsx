// An app that has only React and the packed client. `?mode=` picks what a test varies.
import {
  AgentClient,
  AgentProvider,
  agUiChatStream,
  ChatInput,
  type ChatStreamRequest,
  MessageList,
  useAgentChat,
} from "@agent-channels/react";
import type { GenuiRegistry } from "@agent-channels/react/genui";
import { StrictMode } from "react";
import { createRoot } from "react-dom/client";

function OrderSummary({ id, status }: { id: string; status: string }) {
  if (mode === "throws") throw new Error("It can't be drawn.");
  return (
    <section className="order">
      <h2>Order {id}</h2>
      <p>{status}</p>
    </section>
  );
}

class OverAgUi extends AgentClient {
  override openChatStream(request: ChatStreamRequest) {
    return agUiChatStream(request, { url: "/agent/ag-ui" });
  }
}

const mode = new URLSearchParams(location.search).get("mode");
const registry: GenuiRegistry = mode === "missing" ? {} : { OrderSummary };
const validate = () => (mode === "invalid" ? { issues: [{ message: "No." }] } : {});
const catalog = [
  {
    name: "OrderSummary",
    version: mode === "version" ? 2 : 1,
    props: { "~standard": { validate } },
  },
];
const backend = mode === "ag-ui" ? new OverAgUi() : undefined;

function Chat() {
  const chat = useAgentChat(mode === "text" ? { uiCapabilities: { components: [] } } : {});
  return (
    <>
      <MessageList messages={chat.messages} status={chat.status} />
      <ChatInput onSubmit={(text) => chat.sendMessage({ text })} />
    </>
  );
}

createRoot(document.querySelector("main") as Element).render(
  <StrictMode>
    <h1>Shop</h1>
    <AgentProvider
      backend={backend}
      genui={{ registry, catalog }}
      uiCapabilities={{ components: [{ name: "OrderSummary", version: 1 }] }}
    >
      <Chat />
    </AgentProvider>
  </StrictMode>,
);
