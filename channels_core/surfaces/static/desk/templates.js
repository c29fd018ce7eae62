/** Choosing a template, and filling in its blanks. */

import { el } from "../client/dom.js";
import { confirmed, toast } from "./pieces.js";
import { t } from "./words.js";

/** @import { Filled, Template } from "./types.js" */

const BLANK = /\{\{\s*(\w+)\s*\}\}/g;

/** @param {Template[]} templates @returns {Promise<{ text: string, template: Filled } | void>} */
export async function chooseTemplate(templates) {
  if (!templates.length) {
    return toast(
      t("This account has no approved template to send. The owner can add one at Meta."),
    );
  }
  const labels = templates.map(
    ({ name, language }) => `${name.replaceAll("_", " ")} (${language})`,
  );
  const choice = el("select", "", {}, ...labels.map((label) => el("option", "", {}, label)));
  const [blanks, preview] = [el("div", "fields"), el("p", "bubble plain", { dir: "auto" })];
  const chosen = () => templates[choice.selectedIndex];
  const values = () =>
    Object.fromEntries(
      [...blanks.querySelectorAll("input")].map((each) => [each.name, each.value]),
    );
  const wording = () => chosen().text.replace(BLANK, (blank, name) => values()[name] || blank);
  const show = () => preview.replaceChildren(wording());
  const begin = () => {
    const names = new Set([...chosen().text.matchAll(BLANK)].map(([, name]) => name));
    const field = (/** @type {string} */ name) =>
      el(
        "label",
        "",
        {},
        t("In place of {blank}", { blank: `{{${name}}}` }),
        el("input", "", { name, required: true, oninput: show }),
      );
    blanks.replaceChildren(...[...names].map(field));
    show();
  };
  choice.onchange = begin;
  begin();
  const fields = [el("label", "", {}, t("Template"), choice), blanks, preview];
  if (await confirmed(t("Send a template"), t("Send"), ...fields)) {
    const { name, language } = chosen();
    return { text: wording(), template: { name, language, values: values() } };
  }
}
