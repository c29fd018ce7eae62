import { h, title } from "./dom.js";
import { Office } from "./office.js";
import { Phone } from "./phone.js";
import { Schedule } from "./schedule.js";
import { Turns } from "./turns.js";

const $ = (selector) => document.querySelector(selector);
const PARTLY = ". It ends where the desk or the web chat was first used.";
const POLL_MS = 150;
/** A campaign may write to thousands. */
const MOST_PHONES = 12;

/** By channel and person. They outlast a restart of the bot, and so does what is typed on them. */
const phones = new Map();
const lastChats = new Map();
const office = new Office();
let stage = { channels: [] };
const turns = new Turns($("#turns"));
let toastTimer;

function toast(text, failed = false) {
  Object.assign($("#toast"), { textContent: text, hidden: false, className: failed ? "bad" : "" });
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => ($("#toast").hidden = true), 6000);
}

function status(state, ...text) {
  $("#status").className = state;
  $("#status").replaceChildren(...text);
}

/** Gives the answer, or undefined after showing why there is none. */
async function post(route, fields = {}) {
  const body = new FormData();
  for (const [name, value] of Object.entries(fields)) if (value != null) body.set(name, value);
  try {
    const response = await fetch(route, { method: "POST", body });
    const answer = await response.json();
    if (response.ok) return answer ?? {};
    toast(answer.detail, true);
  } catch {
    toast("The playground didn't answer. See the terminal.", true);
  }
}

const schedule = new Schedule($("#schedule"), (seconds) => post("advance", { seconds }));

const actions = {
  async say(from, text, file) {
    const everywhere = $("#both input").checked;
    const theirs = (each) => each.shown && each.user === from.user;
    const to = [...phones.values()].filter((each) => (everywhere ? theirs(each) : each === from));
    const answers = await Promise.all(
      to.map(({ name, user }) => post("say", { channel: name, user, text, file })),
    );
    return answers.every(Boolean);
  },
  tap: (from, message, index) => post("tap", { channel: from.name, message, index }),
  fill: (from, message, values) =>
    post("fill", { channel: from.name, message, values: JSON.stringify(values) }),
};

/** A person's phone on a channel. It is added if it is new and there is room. */
function phoneOf(name, user) {
  const [key, channel] = [`${name} ${user}`, stage.channels.find((each) => each.name === name)];
  if (channel && !phones.has(key) && (user === stage.user || phones.size < MOST_PHONES)) {
    const who = user.replace(/^\d/, "+$&");
    const label = user === stage.user ? title(name) : `${title(name)} ${who}`;
    const phone = new Phone(channel, user, label, actions);
    phone.shown = false;
    phone.clear();
    phones.set(key, phone);
    arrange();
  }
  return phones.get(key);
}

function select(chosen) {
  for (const phone of phones.values()) {
    if (phone.platform !== chosen.platform) continue;
    phone.shown = phone.tab.ariaSelected = phone === chosen;
    if (phone.shown) phone.tab.classList.remove("unread");
  }
}

function addPerson(beside) {
  const given = prompt("Another person's number or id, such as a manager's", "15550100002");
  if (given === null) return;
  const user = given.replace(/[\s()+-]/g, "");
  if (!/^([1-9]\d{0,14}|[A-Z][A-Z\d]{1,14})$/.test(user))
    return toast("A number or an id is up to 15 digits, or capitals and digits.", true);
  const phone = phoneOf(beside.name, user);
  phone ? select(phone) : toast(`There is room for ${MOST_PHONES} phones.`, true);
}

/** One handset for an app, with a tab for each channel and person. */
function handset(group) {
  const shown = () => group.find((phone) => phone.shown) ?? group[0];
  for (const phone of group)
    phone.tab ??= h("button", { role: "tab", onclick: () => select(phone) }, phone.label);
  const add = { title: "Add a person", ariaLabel: "Add a person" };
  return h(
    "div",
    { className: `handset ${group[0].platform}` },
    h(
      "nav",
      {},
      h("span", { role: "tablist" }, ...group.map((phone) => phone.tab)),
      h("button", { ...add, onclick: () => addPerson(shown()) }, "+"),
    ),
    ...group.map((phone) => phone.element),
  );
}

function arrange() {
  const focused = document.activeElement;
  const groups = [...Map.groupBy(phones.values(), (phone) => phone.platform).values()];
  for (const old of document.querySelectorAll(".handset:not(.office)")) old.remove();
  $("#phones").prepend(...groups.map(handset));
  for (const group of groups) select(group.find((phone) => phone.shown) ?? group[0]);
  $("#both").hidden = groups.length < 2;
  focused.focus();
}

function begin(event) {
  const running = event.kind === "ready";
  $("#phones").hidden = !running;
  $("#broken").hidden = running;
  turns.clear();
  if (!running) return;
  stage = event;
  for (const [key, { name }] of phones)
    if (!stage.channels.some((each) => each.name === name)) phones.delete(key);
  for (const { name } of stage.channels) phoneOf(name, stage.user);
  for (const phone of phones.values())
    phone.clear(phone.user === stage.user ? stage.suggestions : []);
  arrange();
  $("#phones").append(office.element);
  office.show();
}

function handle(event) {
  schedule.running = event.kind !== "broken";
  if (event.kind === "ready") {
    begin(event);
    status("live", h("code", {}, event.bot), event.agent ? ` · agent: ${event.agent}` : "");
  } else if (event.kind === "broken") {
    begin(event);
    status("bad", "Not running");
    $("#broken p").textContent = event.summary;
    $("#broken pre").textContent = event.detail;
  } else if (event.channel === "web") {
    turns.handle(event, "web", "Web chat");
  } else {
    // A call that names no chat, such as a download, belongs with the last one that did.
    const user = event.chat || lastChats.get(event.channel) || stage.user;
    const phone = phoneOf(event.channel, user);
    if (!phone) return;
    lastChats.set(event.channel, user);
    phone.handle(event);
    if ((event.message || event.kind === "alert") && !phone.shown)
      phone.tab.classList.add("unread");
    turns.handle(event, phone.platform, phone.label);
  }
}

$("#reset").onclick = () => post("reset");
$("#save").onclick = async () => {
  const saved = await post("save");
  if (saved) toast(`Saved ${saved.path}${saved.whole ? "" : PARTLY}`);
};

// The server tells a new page all that has happened, so a reload needs nothing more.
for (let [run, seen] = ["", 0]; ; await new Promise((go) => setTimeout(go, POLL_MS))) {
  const asked = fetch(`events?run=${run}&seen=${seen}`).then((response) => response.json());
  const news = await asked.catch(() => null);
  if (news) {
    ({ run, seen } = news);
    news.events.forEach(handle);
  } else {
    [run, schedule.running] = ["", false];
    status("", "Reloading…");
  }
}
