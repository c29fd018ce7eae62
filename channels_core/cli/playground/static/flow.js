import { h } from "./dom.js";

/** A WhatsApp Flow, as a button that opens its fields. `send` gets their values, by name. */
export function drawFlow({ label, inputs }, send) {
  const controls = inputs.map(drawInput);
  const values = () => Object.fromEntries(inputs.map(({ name }, n) => [name, controls[n].read()]));
  return h(
    "details",
    { className: "keyboard flow" },
    h("summary", {}, label),
    h(
      "div",
      {},
      ...controls.map((each) => each.element),
      h("button", { onclick: () => send(values()) }, "Submit"),
    ),
  );
}

function drawInput({ label, kind, required, options }) {
  const title = required ? label : `${label} (optional)`;
  if (kind === "choices") {
    const boxes = options.map(({ value }) => h("input", { type: "checkbox", value }));
    const lines = options.map((each, n) => h("label", {}, boxes[n], each.label));
    return {
      element: h("fieldset", {}, h("legend", {}, title), ...lines),
      read: () => boxes.filter((each) => each.checked).map((each) => each.value),
    };
  }
  const rows = options.map((each) => h("option", { value: each.value }, each.label));
  const control = rows.length ? h("select", {}, h("option"), ...rows) : h("input", { type: kind });
  return { element: h("label", {}, title, control), read: () => control.value };
}
