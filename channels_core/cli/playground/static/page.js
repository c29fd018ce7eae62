import { h, title } from "./dom.js";
import { Phone } from "./phone.js";
import { Schedule } from "./schedule.js";
import { Turns } from "./turns.js";

const $ = (selector) => document.querySelector(selector);
const phones = new Map();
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
    const to = [...phones.values()].filter((each) => (everywhere ? each.shown : each === from));
    const answers = await Promise.all(
      to.map(({ name }) => post("say", { channel: name, text, file })),
    );
    return answers.every(Boolean);
  },
  tap: (from, message, index) => post("tap", { channel: from.name, message, index }),
  fill: (from, message, values) =>
    post("fill", { channel: from.name, message, values: JSON.stringify(values) }),
};

/** One handset for each app, with a tab for each channel that reaches it. */
function handset(group, selected) {
  const tabs = group.map((phone) =>
    h("button", { role: "tab", onclick: () => select(phone) }, title(phone.name)),
  );
  function select(chosen) {
    group.forEach((phone, index) => {
      phone.shown = phone === chosen;
      tabs[index].ariaSelected = phone.shown;
    });
  }
  select(group.find((phone) => selected.includes(phone.name)) ?? group[0]);
  return h(
    "div",
    { className: `handset ${group[0].platform}` },
    h("nav", { role: "tablist" }, ...tabs),
    ...group.map((phone) => phone.element),
  );
}

function begin({ channels = [], suggestions }) {
  const selected = [...phones.values()].filter((each) => each.shown).map((each) => each.name);
  phones.clear();
  for (const channel of channels)
    phones.set(channel.name, new Phone(channel, suggestions, actions));
  const groups = [...Map.groupBy(phones.values(), (phone) => phone.platform).values()];
  $("#phones").replaceChildren(...groups.map((group) => handset(group, selected)));
  $("#phones").hidden = !channels.length;
  $("#broken").hidden = Boolean(channels.length);
  $("#both").hidden = groups.length < 2;
  turns.clear();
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
  } else if (phones.has(event.channel)) {
    const phone = phones.get(event.channel);
    phone.handle(event);
    turns.handle(event, phone.platform);
  }
}

$("#reset").onclick = () => post("reset");
$("#save").onclick = async () => {
  const saved = await post("save");
  if (saved) toast(`Saved ${saved.path}`);
};

// The server tells every new connection all that has happened, so a reload needs nothing more.
const events = new EventSource("events");
events.onmessage = ({ data }) => handle(JSON.parse(data));
events.onerror = () => {
  schedule.running = false;
  status("", "Reloading…");
};
