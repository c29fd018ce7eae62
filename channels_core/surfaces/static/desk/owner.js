/** The owner's pages. */

import { button, el, fromServer } from "../client/dom.js";
import { act, confirmed, dateOf, linkTo, nothing, toast } from "./pieces.js";
import { get, post, reasonOf, watch } from "./server.js";
import { Steady } from "./steady.js";
import { locale, t } from "./words.js";

/** @typedef {{ id: number, conversation: string, name: string, at: string, text: string }} Item */
/** @typedef {Item & { reason: string, advice: string | null }} Letter */
/** @typedef {Item & { key: string | null, wakes: boolean, unlessReply: boolean }} Scheduled */
/** @typedef {{ name: string, at: string, cancelled: boolean, counts: Record<string, number> }} Campaign */
/** @typedef {object} OwnersPage
 * @property {"overview" | "campaigns" | "scheduled" | "undelivered"} name
 * @property {string} title
 * @property {string} about
 * @property {(into: Element, signal: AbortSignal) => void} fill */

/** How often a list is read again while it stays on the screen. */
const AGAIN = 5000;

/** @type {OwnersPage[]} */
export const OWNERS_PAGES = [
  {
    name: "overview",
    title: t("Overview"),
    about: t("How the bot and the staff are doing."),
    fill: overview,
  },
  {
    name: "campaigns",
    title: t("Campaigns"),
    about: t("Messages to many people, and how far each has come."),
    fill: listOf("campaigns", t("There are no campaigns"), campaign),
  },
  {
    name: "scheduled",
    title: t("Scheduled"),
    about: t("Messages that wait for their time, the next one first."),
    fill: listOf("scheduled", t("Nothing is scheduled"), scheduled),
  },
  {
    name: "undelivered",
    title: t("Undelivered"),
    about: t("What the bot gave up on. Each stays here until you try it again or discard it."),
    fill: listOf("undelivered", t("Nothing has failed"), letter),
  },
];

/** @param {OwnersPage} page @param {AbortSignal} signal */
export function ownersPage({ name, title, about, fill }, signal) {
  const content = el("div", name);
  fill(content, signal);
  const inner = el("div", "", {}, el("h1", "", {}, title), el("p", "note", {}, about), content);
  return el("div", "page", { tabIndex: 0 }, inner);
}

/** @param {Element} into */
function overview(into) {
  const [figures, charts] = [el("div", "figures"), el("div", "charts")];
  const tabs = [7, 30, 90].map((days) => {
    const choose = async () => {
      for (const each of tabs) each.ariaPressed = `${each === tab}`;
      const found = await get("/overview", { days }).catch((error) => toast(reasonOf(error)));
      if (!found || tab.ariaPressed !== "true") return;
      figures.replaceChildren(fromServer(found.figures));
      charts.replaceChildren(
        ...found.charts.map((/** @type {string} */ html) =>
          el("div", "card", {}, fromServer(html)),
        ),
      );
    };
    const tab = button("tab", choose, t("{count} days", { count: days }));
    return tab;
  });
  into.append(el("div", "cards", {}, el("div", "tabs", {}, ...tabs), figures, charts));
  tabs[0].click();
}

/** Reads the list again. With a verdict, the row has ended. @typedef {(verdict?: string) => void} Changed */

/** @template {{ id?: number, name: string }} T @param {OwnersPage["name"]} name @param {string} empty
 * @param {(row: T, changed: Changed) => HTMLElement} draw @returns {OwnersPage["fill"]} */
function listOf(name, empty, draw) {
  return (into, signal) => {
    let [pages, readAt] = [1, 0];
    const again = (more = 0) => {
      [pages, readAt] = [pages + more, 0];
      look();
    };
    const key = (/** @type {T} */ row) => row.id ?? row.name;
    /** @type {Steady<T>} */
    const list = new Steady({
      key,
      draw: (row) => draw(row, (verdict) => (verdict ? list.end(key(row), verdict) : again())),
      empty: nothing(name, empty),
    });
    const more = button("action", () => again(1), t("Show more"));
    const read = async () => {
      if (Date.now() - readAt < AGAIN) return;
      readAt = Date.now();
      /** @type {T[]} */
      const found = [];
      let after = null;
      for (let page = 0; page === 0 || (after && page < pages); page++) {
        const { rows, next } = await get(`/${name}`, { after });
        found.push(...rows);
        after = next;
      }
      list.show(found, ...(after ? [more] : []));
    };
    into.append(list.element);
    const look = watch(read, signal);
  };
}

/** @param {Element} title @param {string} note @param {(Element | false | "" | null)[]} children */
const card = (title, note, ...children) =>
  el("article", "card", {}, el("header", "", {}, title, el("span", "note", {}, note)), ...children);

/** @param {Item} item */
const whose = ({ conversation, name }) =>
  el("div", "", {}, linkTo(conversation, el("bdi", "name", {}, name)));

/** A button that asks first. @param {string} label @param {string} question @param {string} warning
 * @param {() => Promise<unknown>} action */
const careful = (label, question, warning, action) =>
  act(
    "",
    label,
    async () => (await confirmed(question, label, el("p", "", {}, warning))) && action(),
  );

/** @param {Letter} row @param {Changed} changed */
function letter(row, changed) {
  const settle = (/** @type {boolean} */ retry) =>
    post(`/undelivered/${row.id}`, { retry }).then(() =>
      changed(retry ? t("Tried again") : t("Discarded")),
    );
  return card(
    whose(row),
    dateOf(row.at),
    row.text && el("p", "plain", { dir: "auto" }, row.text),
    el("p", "cause", {}, row.advice ?? t("The bot couldn't deal with this.")),
    el("p", "note", { lang: "en" }, row.reason),
    el(
      "div",
      "actions",
      {},
      careful(t("Discard"), t("Discard it?"), t("It will never be sent or handled."), () =>
        settle(false),
      ),
      act("primary", t("Try again"), () => settle(true)),
    ),
  );
}

/** @param {Scheduled} row @param {Changed} changed */
function scheduled(row, changed) {
  const withdraw = () =>
    post(`/conversations/${row.conversation}/unsend`, { key: row.key }).then(() =>
      changed(t("Withdrawn")),
    );
  return card(
    whose(row),
    dateOf(row.at),
    row.wakes && el("p", "note", {}, t("The bot will write, with this instruction:")),
    el("p", "plain", { dir: "auto" }, row.text),
    row.unlessReply && el("p", "note", {}, t("It is dropped if they write first.")),
    row.key &&
      el(
        "div",
        "actions",
        {},
        careful(t("Withdraw"), t("Withdraw it?"), t("It will not be sent."), withdraw),
      ),
  );
}

/** @param {Campaign} row @param {Changed} changed */
function campaign({ name, at, cancelled, counts }, changed) {
  const { total, waiting } = counts;
  const stop = () => post("/campaigns/cancel", { name }).then(() => changed());
  const figures = Object.entries(counts).map(([label, count]) =>
    el("li", "", {}, el("b", "", {}, count.toLocaleString(locale)), t(label)),
  );
  return card(
    el("div", "name", { dir: "auto" }, name),
    `${cancelled ? t("Stopped") : waiting ? t("Sending") : t("Finished")} · ${dateOf(at)}`,
    el("progress", "", { max: total || 1, value: total - waiting, ariaLabel: t("Progress") }),
    el("ul", "counts", {}, ...figures),
    waiting > 0 &&
      el(
        "div",
        "actions",
        {},
        careful(
          t("Stop the campaign"),
          t("Stop the campaign?"),
          t("Nobody else will get it."),
          stop,
        ),
      ),
  );
}
