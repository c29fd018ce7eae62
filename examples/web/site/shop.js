// The builtins, such as the table of orders, need no code here. This draws the shop's own component.
document.querySelector("agent-chat").register("OrderSummary", ({ id, status, total }) => {
  const card = Object.assign(document.createElement("p"), { className: "order" });
  const name = Object.assign(document.createElement("b"), { textContent: `Order ${id}` });
  card.append(name, `${status} · ${total}`);
  return card;
});
