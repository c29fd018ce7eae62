/** The approvals that wait for this member of staff. */

import { el, fromServer } from "../client/dom.js";
import { act, dateOf, face, linkTo, nothing, redraw, toast } from "./pieces.js";
import { post } from "./server.js";

/** @import { Approval } from "./types.js" */

export class Approvals {
  #cards = el("div", "cards");
  element = el("div", "page", {}, el("div", "", {}, el("h1", "", {}, "Approvals"), this.#cards));

  /** @param {Approval[]} approvals */
  show(approvals) {
    redraw(this.#cards, approvals.length ? approvals : [null], (each) =>
      each ? card(each) : nothing("approvals", "Nothing waits for your approval"),
    );
  }
}

/** @param {Approval} approval */
function card({ id, conversation, html, arguments: given, from, expiresAt }) {
  const decide = async (/** @type {boolean} */ approved) => {
    const { decided, state } = await (await post(`/approvals/${id}`, { approved })).json();
    const late = state === "rejected" ? "It was already rejected." : "It was no longer open.";
    toast(decided ? `${approved ? "Approved" : "Rejected"}. ${from} will be told.` : late);
  };
  const values = given.flatMap(([name, value]) => [
    el("dt", "", {}, name.replaceAll("_", " ")),
    el("dd", "", { dir: "auto" }, value),
  ]);
  const asker = el(
    "div",
    "",
    {},
    el("bdi", "name", {}, from),
    el("p", "note", {}, `Open until ${dateOf(expiresAt)}`),
  );
  return el(
    "article",
    "card",
    {},
    el("header", "", {}, face(from), asker, linkTo(conversation, "Open the chat")),
    el("div", "ask", {}, fromServer(html)),
    values.length > 0 && el("dl", "", {}, ...values),
    el(
      "div",
      "actions",
      {},
      act("", "Reject", () => decide(false)),
      act("primary", "Approve", () => decide(true)),
    ),
  );
}
