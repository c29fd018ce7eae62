/** The approvals that wait for this member of staff. */

import { el, fromServer } from "../client/dom.js";
import { act, dateOf, face, linkTo, nothing } from "./pieces.js";
import { get, post } from "./server.js";
import { Steady } from "./steady.js";
import { t } from "./words.js";

/** @import { Approval } from "./types.js" */

export class Approvals {
  /** @type {Steady<Approval>} */
  list = new Steady({
    key: ({ id }) => id,
    draw: (approval) => card(approval, (approved) => this.#decide(approval.id, approved)),
    empty: nothing("approvals", t("Nothing waits for your approval")),
    why: async (id) => verdict(await get(`/approvals/${id}`)),
  });
  element = el(
    "div",
    "page",
    {},
    el("div", "", {}, el("h1", "", {}, t("Approvals")), this.list.element),
  );

  /** @param {string} id @param {boolean} approved */
  async #decide(id, approved) {
    this.list.end(id, verdict(await (await post(`/approvals/${id}`, { approved })).json()));
  }
}

/** @param {{ state: string, by: string | null }} ending */
function verdict({ state, by }) {
  if (state === "withdrawn") return t("Withdrawn");
  if (state === "expired") return t("Expired");
  if (state === "superseded") return t("Replaced by a newer request");
  if (state === "open" || !by) return t("No longer here");
  const name = { name: by };
  return state === "rejected" ? t("Rejected by {name}", name) : t("Approved by {name}", name);
}

/** @param {Approval} approval @param {(approved: boolean) => Promise<void>} decide */
function card({ conversation, html, arguments: given, from, expiresAt }, decide) {
  const values = given.flatMap(([name, value]) => [
    el("dt", "", {}, name.replaceAll("_", " ")),
    el("dd", "", { dir: "auto" }, value),
  ]);
  const asker = el(
    "div",
    "",
    {},
    el("bdi", "name", {}, from),
    el("p", "note until", {}, t("Open until {date}", { date: dateOf(expiresAt) })),
  );
  return el(
    "article",
    "card",
    {},
    el("header", "", {}, face(from), asker, linkTo(conversation, t("Open the chat"))),
    el("div", "ask", {}, fromServer(html)),
    values.length > 0 && el("dl", "", {}, ...values),
    el(
      "div",
      "actions",
      {},
      act("", t("Reject"), () => decide(false)),
      act("primary", t("Approve"), () => decide(true)),
    ),
  );
}
