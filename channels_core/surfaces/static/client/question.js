/** The controls that answer a question. Typing answers it too. */

import { button, el } from "./dom.js";

/** @import { QuestionPart, Texts } from "./types.js" */

/** @param {QuestionPart} part @param {Texts} texts */
export function drawQuestion({ text, kind, choices, answer }, texts) {
  const group = el("div", "choices", { role: "group", ariaLabel: text });
  if (kind === "choices" && answer) {
    const boxes = choices.map(() => el("input", "", { type: "checkbox" }));
    const chosen = () => choices.filter((_, index) => boxes[index].checked);
    const send = button("action primary", () => answer(chosen().join("\n")), texts.send);
    group.onchange = () => send.toggleAttribute("disabled", !chosen().length);
    send.disabled = true;
    group.append(...choices.map((each, n) => el("label", "choice", {}, boxes[n], each)), send);
  } else if (kind === "date" && answer) {
    const date = el("input", "choice", { type: "date", ariaLabel: text });
    group.append(
      date,
      button("action primary", () => answer(date.value), texts.send),
    );
  } else {
    for (const each of kind === "boolean" && answer ? [texts.yes, texts.no] : choices) {
      const choice = button("choice", () => answer?.(each), each);
      group.append(Object.assign(choice, { dir: "auto", disabled: !answer }));
    }
  }
  group.hidden = !group.childElementCount;
  return group;
}
