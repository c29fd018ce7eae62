/** The desk: signing in, the way between its screens, and the news that all of them show. */

import { el } from "../client/dom.js";
import { insist } from "../client/http.js";
import { alertsButton, announce } from "./alerts.js";
import { Approvals } from "./approvals.js";
import { Inbox } from "./inbox.js";
import { OWNERS_PAGES, ownersPage } from "./owner.js";
import { act, clock, confirmed, face, nothing, sign } from "./pieces.js";
import { get, link, post, reasonOf, watch } from "./server.js";
import { t } from "./words.js";

/** @import { Me, News } from "./types.js" */

const signedIn = new AbortController();

/** @param {string} title @param {string} text @param {Element[]} more */
function gate(title, text, ...more) {
  document.body.replaceChildren(el("main", "gate", {}, nothing("inbox", title, text), ...more));
}

/** The link is used by a press, so that a program that merely opens it doesn't use it up.
 * @param {string} token */
function join(token) {
  const enter = async () => {
    try {
      await post("/join", { token });
      history.replaceState(null, "", "#inbox");
      location.reload();
    } catch (error) {
      const onward = el("a", "", { href: "./" }, t("Open the desk, if you signed in here before"));
      gate(t("That didn't work"), reasonOf(error), onward);
    }
  };
  const text = t("This link works once. Use it on the phone or computer that you will work on.");
  gate(t("Welcome to the desk"), text, act("primary", t("Sign in"), enter));
}

function signedOut() {
  signedIn.abort();
  document.title = t("Desk");
  gate(t("You aren't signed in"), t("Sign in again, or ask the owner for a new invitation link."));
}

/** @param {Me} me */
function open(me) {
  const [inbox, approvals] = [new Inbox(me), new Approvals()];
  const counts = { inbox: el("b", "count"), approvals: el("b", "count") };
  const place = (/** @type {Parameters<typeof sign>[0]} */ name, /** @type {string} */ label) =>
    el(
      "a",
      "place",
      { href: `#${name}` },
      sign(name),
      el("span", "", {}, label),
      Object(counts)[name],
    );
  const owners = me.owner ? OWNERS_PAGES.map(({ name, title }) => place(name, title)) : [];
  const places = [place("inbox", t("Inbox")), place("approvals", t("Approvals")), ...owners];
  const offline = el("p", "offline", { role: "status" });
  const main = el("main", "stage");
  const nav = el("nav", "places", { ariaLabel: t("Desk") }, identity(me), ...places.slice(0, 2));
  const rest = [...owners, el("span", "gap"), alertsButton(), me.invited && leaveButton()];
  nav.append(...(me.owner ? folded(el("div", "rest", {}, ...rest)) : [el("div", "", {}, ...rest)]));
  document.body.replaceChildren(el("div", "desk", {}, nav, offline, main));

  let screen = new AbortController();
  const route = () => {
    const [name, id] = location.hash.slice(1).split("/");
    const page = OWNERS_PAGES.find((each) => me.owner && each.name === name);
    const here = page || name === "approvals" ? name : "inbox";
    screen.abort();
    screen = new AbortController();
    const signal = AbortSignal.any([screen.signal, signedIn.signal]);
    const shown = page ? ownersPage(page, signal) : (here === "inbox" ? inbox : approvals).element;
    if (here === "approvals") approvals.list.tidy();
    if (!shown.isConnected) main.replaceChildren(shown);
    if (here === "inbox") inbox.open(/^\w+$/.test(id ?? "") ? id : "", signal);
    for (const each of places) each.ariaCurrent = each.hash === `#${here}` ? "page" : null;
  };
  addEventListener("hashchange", route, signedIn);
  route();

  /** @type {News | undefined} */
  let before;
  const look = async () => {
    const news = /** @type {News} */ (await get("/news"));
    const known = before?.approvals.map(({ id }) => id);
    const total = news.waiting + news.approvals.length;
    clock.ahead = news.now - Date.now();
    counts.inbox.textContent = `${news.waiting || ""}`;
    counts.approvals.textContent = `${news.approvals.length || ""}`;
    document.title = total ? `(${total}) ${t("Desk")}` : t("Desk");
    approvals.list.show(news.approvals);
    if (before && news.latest > before.latest) announce(t("Someone is waiting for a person."));
    else if (known && news.approvals.some(({ id }) => !known.includes(id))) {
      announce(t("Something needs your approval."));
    }
    before = news;
  };
  watch(look, signedIn.signal, { hidden: true });
  link.addEventListener("online", () => offline.replaceChildren());
  link.addEventListener("offline", () =>
    offline.replaceChildren(t("No connection. Trying again…")),
  );
  link.addEventListener("signedout", signedOut);
}

/** A phone has no room for all of an owner's places, so a button opens the rest.
 * @param {HTMLElement} rest */
function folded(rest) {
  const more = el(
    "button",
    "place more",
    { type: "button" },
    sign("more"),
    el("span", "", {}, t("More")),
  );
  more.ariaExpanded = "false";
  addEventListener("click", (event) => {
    more.ariaExpanded = `${event.composedPath().includes(more) && more.ariaExpanded === "false"}`;
  });
  const close = () => Object.assign(more, { ariaExpanded: "false" });
  addEventListener("hashchange", close);
  addEventListener("keydown", ({ key }) => key === "Escape" && close());
  return [more, rest];
}

/** @param {Me} me */
function identity({ name, business, owner }) {
  const role = [owner ? t("Owner") : t("Staff"), business].filter(Boolean).join(" · ");
  const words = el("div", "", {}, el("p", "name", {}, name), el("p", "note", {}, role));
  return el("div", "me", {}, face(name), words);
}

function leaveButton() {
  const warning = t("You will need a new invitation link to come back.");
  const leave = async () =>
    (await confirmed(t("Sign out?"), t("Sign out"), el("p", "", {}, warning))) && post("/leave");
  const node = act("", "", leave);
  node.className = "place";
  node.append(sign("leave"), el("span", "", {}, t("Sign out")));
  return node;
}

document.title = t("Desk");
const invitation = () => location.hash.match(/^#join\/([\w-]+)/)?.[1];
addEventListener("hashchange", () => invitation() && location.reload());
const token = invitation();
if (token) join(token);
else {
  const waiting = () => gate(t("No connection"), t("Trying again…"));
  insist(() => get("/me"), signedIn.signal, waiting).then(open, signedOut);
}
