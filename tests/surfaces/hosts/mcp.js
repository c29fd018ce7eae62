// An MCP Apps host: the official client and bridge, around a sandboxed frame.
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import {
  AppBridge,
  getToolUiResourceUri,
  PostMessageTransport,
} from "@modelcontextprotocol/ext-apps/app-bridge";

const POLICY = "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'";
const about = { name: "host", version: "1" };
const ui = { mimeTypes: ["text/html;profile=mcp-app"] };

window.told = [];
window.opened = [];
window.saved = [];

/** Call a tool as the model would, and show its view. With `elicits`, the host asks by `confirm`. */
window.callTool = async ({ name, input = {}, theme = "light", elicits = false }) => {
  const capabilities = { extensions: { "io.modelcontextprotocol/ui": ui } };
  if (elicits) capabilities.elicitation = { form: {} };
  const client = new Client(about, { capabilities, versionNegotiation: { mode: "auto" } });
  if (elicits) {
    client.setRequestHandler("elicitation/create", ({ params }) => ({
      action: "accept",
      content: { approved: confirm(params.message) },
    }));
  }
  const url = new URL("/agent/mcp", location.href);
  await client.connect(new StreamableHTTPClientTransport(url));
  const { tools } = await client.listTools();
  const uri = getToolUiResourceUri(tools.find((tool) => tool.name === name));
  const [view] = (await client.readResource({ uri })).contents;
  const result = await client.callTool({ name, arguments: input });

  const frame = Object.assign(document.createElement("iframe"), { sandbox: "allow-scripts" });
  frame.style = "width: 400px; border: 0";
  document.documentElement.style.colorScheme = theme;
  document.body.append(frame);
  const offers = {
    openLinks: {},
    downloadFile: {},
    serverTools: {},
    updateModelContext: { text: {} },
  };
  const bridge = new AppBridge(client, about, offers, { hostContext: { theme } });
  bridge.onsizechange = ({ height }) => Object.assign(frame, { height });
  bridge.onopenlink = async ({ url }) => opened.push(url) && {};
  bridge.ondownloadfile = async ({ contents }) => saved.push(atob(contents[0].resource.blob)) && {};
  bridge.onupdatemodelcontext = async ({ content }) => told.push(content[0].text) && {};
  bridge.oninitialized = async () => {
    await bridge.sendToolInput({ arguments: input });
    await bridge.sendToolResult(result);
  };
  await bridge.connect(new PostMessageTransport(frame.contentWindow, frame.contentWindow));
  const policy = `<meta http-equiv="Content-Security-Policy" content="${POLICY}">`;
  frame.srcdoc = view.text.replace("<title>", `${policy}<title>`);
  return result;
};
