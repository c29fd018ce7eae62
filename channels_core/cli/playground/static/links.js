import { h } from "./dom.js";

const ADDRESS =
  /(?:https?:\/\/|\bwww\.|(?<![\w@./-])(?:[a-z\d-]+\.)+(?:com|org|net|io|dev|app|me|br|uk)\b(?![@-]))(?:[^\s<>]*[^\s<>.,;:!?)"'])?/gi;

/** Makes links of the bare web addresses in an element, as the apps do. Code stays as it is. */
export function linked(element) {
  for (const node of [...element.childNodes]) {
    if (node.nodeType !== Node.TEXT_NODE) {
      if (!node.matches("a, code, pre")) linked(node);
      continue;
    }
    const links = [...node.data.matchAll(ADDRESS)].map(([text]) => {
      const href = /^https?:/i.test(text) ? text : `https://${text}`;
      return h("a", { href, target: "_blank", rel: "noreferrer" }, text);
    });
    node.replaceWith(...node.data.split(ADDRESS).flatMap((text, n) => [text, links[n] ?? ""]));
  }
  return element;
}
