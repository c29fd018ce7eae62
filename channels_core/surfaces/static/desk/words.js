/** The desk's words, in the language that the server chose from the browser's. */

/** Each text by its English. @type {Map<string, string>} */
const table = new Map(
  Object.entries(JSON.parse(document.querySelector("#words")?.textContent ?? "{}")),
);
const BLANK = /\{(\w+)\}/g;

/** For dates and numbers: the browser's own variety of that language, such as pt-BR. */
export const locale = navigator.languages.find((each) =>
  each.startsWith(document.documentElement.lang),
);

/** @param {string} english @param {Record<string, string | number>} [values] */
export const t = (english, values = {}) =>
  (table.get(english) ?? english).replace(BLANK, (_, name) => `${values[name]}`);

/** A sentence of the server's, whose blanks are already filled. @param {string} sentence */
export function translated(sentence) {
  for (const english of table.keys()) {
    const pattern = english.replace(/[.?]/g, "\\$&").replace(BLANK, "(?<$1>.+)");
    const found = english.endsWith(".") && sentence.match(`^${pattern}$`);
    if (found) return t(english, found.groups);
  }
  return sentence;
}
