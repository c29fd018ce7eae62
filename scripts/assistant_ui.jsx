// A page on assistant-ui's primitives, for check_assistant_ui.py.
import * as ui from "@assistant-ui/react";
import { AssistantChatTransport, useChatRuntime } from "@assistant-ui/react-ai-sdk";
import { lastAssistantMessageIsCompleteWithApprovalResponses } from "ai";
import { createRoot } from "react-dom/client";

const transport = new AssistantChatTransport({
  api: "/agent/ai-sdk",
  headers: { "x-user": "ana" },
  body: { uiCapabilities: { components: [{ name: "OrderSummary", version: 1 }] } },
});

const Tool = ({ approval, respondToApproval }) =>
  approval && approval.approved === undefined ? (
    <button onClick={() => respondToApproval({ approved: true })}>Approve</button>
  ) : null;
const OrderSummary = ({ data }) => <h2>{`${data.props.id} is ${data.props.status}`}</h2>;
const parts = { tools: { Fallback: Tool }, data: { by_name: { OrderSummary } } };

const Message = () => (
  <ui.MessagePrimitive.Root>
    <ui.MessagePrimitive.Parts components={parts} />
    <ui.ActionBarPrimitive.Reload>Again</ui.ActionBarPrimitive.Reload>
  </ui.MessagePrimitive.Root>
);

function App() {
  const sendAutomaticallyWhen = lastAssistantMessageIsCompleteWithApprovalResponses;
  return (
    <ui.AssistantRuntimeProvider runtime={useChatRuntime({ transport, sendAutomaticallyWhen })}>
      <ui.ThreadPrimitive.Messages components={{ Message }} />
      <ui.ComposerPrimitive.Root>
        <ui.ComposerPrimitive.Input />
        <ui.ComposerPrimitive.Send>Send</ui.ComposerPrimitive.Send>
      </ui.ComposerPrimitive.Root>
    </ui.AssistantRuntimeProvider>
  );
}

createRoot(document.querySelector("main")).render(<App />);
