/** A pydantic model as a form. The browser checks what it can, and the model has the last word. */

import { button, el } from "./dom.js";

/** @import { Field, FormPart, Texts } from "./types.js" */

/** @type {Record<string, string>} */
const TYPES = { date: "date", time: "time", email: "email", uri: "url" };

/** @param {FormPart} part @param {Texts} texts */
export function drawForm({ id, form, submit, answer }, texts) {
  const { schema, values, problems } = form;
  const node = el("form", "form", { ariaLabel: schema.title });
  if (problems[""]) node.append(el("p", "problem", {}, problems[""]));
  const fields = Object.entries(schema.properties).map(([name, field], index) => {
    const required = !!schema.required?.includes(name) && !field.nullable;
    const { row, inputs, read } = control(field, values[name] ?? field.default, required, texts);
    const about = el("div", "", { id: `${id} ${index}`.replaceAll(" ", "-") });
    if (field.description) about.append(el("p", "note", {}, field.description));
    if (problems[name]) about.append(el("p", "problem", {}, problems[name]));
    for (const input of inputs) {
      input.setAttribute("aria-describedby", about.id);
      input.ariaInvalid = problems[name] ? "true" : null;
    }
    node.append(el("div", "", { dir: "auto" }, row, about));
    return { name, title: field.title, read };
  });
  const cancel = button("action", () => answer(texts.cancel), texts.cancel);
  node.append(el("div", "actions", {}, cancel, el("button", "action primary", {}, texts.send)));
  node.onsubmit = (event) => {
    event.preventDefault();
    const given = fields.filter(({ read }) => `${read() ?? ""}`);
    const summary = given.map(({ title, read }) => `${title}: ${read()}`).join("\n");
    submit(Object.fromEntries(fields.map(({ name, read }) => [name, read()])), summary);
  };
  return node;
}

/** @param {Field} field @param {unknown} value @param {boolean} required @param {Texts} texts
 * @returns {{ row: Element, inputs: Element[], read: () => unknown }} */
function control(field, value, required, texts) {
  const box = (/** @type {boolean} */ checked) => el("input", "", { type: "checkbox", checked });
  const mark = !required && el("span", "note", {}, ` ${texts.optional}`);
  if (field.type === "boolean" && field.nullable) {
    // A checkbox can't be left unanswered.
    const input = select([]);
    input.append(new Option(texts.yes, "true"), new Option(texts.no, "false"));
    input.value = `${value ?? ""}`;
    const read = () => (input.value ? input.value === "true" : null);
    return { row: el("label", "", {}, field.title, mark, input), inputs: [input], read };
  }
  if (field.type === "boolean") {
    const input = box(value === true);
    const row = el("label", "check", {}, input, field.title);
    return { row, inputs: [input], read: () => input.checked };
  }
  if (field.items?.enum) {
    const labels = field.items.enum.map(String);
    const inputs = labels.map((each) => box([value].flat().map(String).includes(each)));
    const row = el("fieldset", "", {}, el("legend", "", {}, field.title, mark));
    row.append(...labels.map((each, index) => el("label", "check", {}, inputs[index], each)));
    return { row, inputs, read: () => labels.filter((_, index) => inputs[index].checked) };
  }
  const input = field.enum ? select(field.enum) : entry(field);
  Object.assign(input, { required, value: `${value ?? ""}` });
  const read = () => {
    // A number that JavaScript would round goes as it was written.
    const exact = input.type === "number" && `${Number(input.value)}` === input.value;
    return exact ? Number(input.value) : input.value || null;
  };
  return { row: el("label", "", {}, field.title, mark, input), inputs: [input], read };
}

/** @param {unknown[]} choices */
const select = (choices) =>
  el("select", "field", {}, ...["", ...choices].map((each) => new Option(`${each}`, `${each}`)));

/** @param {Field} field */
function entry({ type, format = "", minimum = "", maximum = "" }) {
  if (type === "string") return el("input", "field", { type: TYPES[format] ?? "text" });
  const step = type === "integer" ? "1" : "any";
  return el("input", "field", { type: "number", step, min: `${minimum}`, max: `${maximum}` });
}
