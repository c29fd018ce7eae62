// A page that draws A2UI with Google's processor and its Lit elements for the basic catalog.
import { renderMarkdown } from "@a2ui/markdown-it";
import { MessageProcessor, NodeResolver } from "@a2ui/web_core";
import { basicCatalog } from "@a2ui/web_core/catalogs/basic/v1";
import { renderA2uiNode, setMarkdownRenderer } from "@a2ui/web_core/universal";
import { render } from "lit";

setMarkdownRenderer(renderMarkdown);
const processor = new MessageProcessor([basicCatalog]);

window.capabilities = () => processor.getRendererCapabilities({ versions: ["1.0"] });

/** Each surface gets a `section`, as wide as a phone. */
window.draw = (messages) => {
  processor.processMessages(messages);
  for (const surface of processor.getSurfaces().values()) {
    surface.onError.subscribe((error) => reportError(new Error(JSON.stringify(error))));
    const section = document.body.appendChild(document.createElement("section"));
    section.style = "width: 380px; margin: 12px; font-family: Inter, sans-serif";
    render(renderA2uiNode(new NodeResolver(surface).rootNode.value), section);
  }
};
