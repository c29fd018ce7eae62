import { follow, h, title } from "./dom.js";

const STATES = { proposed: "awaits approval", shown: "component" };

function pretty(value) {
  try {
    return JSON.stringify(typeof value === "string" ? JSON.parse(value) : value, null, 2);
  } catch {
    return value;
  }
}

/** A line that opens to show `detail`. */
function row(className, detail, ...summary) {
  return h("details", { className }, h("summary", {}, ...summary), h("pre", {}, detail));
}

function step({ name, arguments: given, state, result, action }) {
  const written =
    typeof given === "string"
      ? given
      : Object.entries(given ?? {})
          .map(([key, value]) => `${key}=${JSON.stringify(value)}`)
          .join(", ");
  const label = action && state === "done" ? "approved, done" : (STATES[state] ?? state);
  const call = h("code", {}, h("b", {}, name), given !== undefined && `(${written})`);
  const detail = pretty(result) || "Its answer is the message that was sent.";
  return row("step", detail, call, h("span", { className: `badge ${state}` }, label));
}

/** The side panel: a card for each turn, which gathers what follows on its channel. */
export class Turns {
  constructor(list) {
    this.list = list;
    this.scroll = follow(list);
    this.open = new Map();
  }

  clear() {
    this.list.replaceChildren();
    this.open.clear();
  }

  handle(event, platform) {
    let card = this.open.get(event.channel);
    // Messages that are sent before any answer are one turn.
    if (!card || (event.kind === "said" && (card.answered || event.tapped)))
      card = this.begin(event, platform);
    if (event.kind === "said") {
      const words = event.tapped ? `Tapped “${event.text}”` : event.text || event.file.name;
      card.words.append(card.words.textContent && " · ", words);
      this.payload(card, "→", "webhook", "", event.body);
    } else if (event.kind === "call") {
      this.payload(card, "←", event.method, event.status, event.params);
      if (event.message) {
        card.answered = true;
        card.time.textContent = `${(event.at - card.began).toFixed(1)} s`;
      }
    } else {
      card.answered = true;
      const failed = h("span", { className: "badge failed" }, "agent failed");
      card.steps.append(
        event.kind === "step"
          ? step(event)
          : row("step", event.detail, h("code", {}, event.summary), failed),
      );
    }
    this.scroll({ always: event.kind === "said" });
  }

  begin({ channel, at }, platform) {
    const card = {
      began: at,
      words: h("p", { dir: "auto" }),
      time: h("time"),
      steps: h("div"),
      count: h("summary"),
    };
    card.raw = h("details", { className: "raw" }, card.count);
    const name = h("span", { className: "channel" }, title(channel));
    this.list.append(
      h(
        "li",
        { className: platform },
        h("header", {}, name, card.words, card.time),
        card.steps,
        card.raw,
      ),
    );
    this.open.set(channel, card);
    return card;
  }

  payload(card, arrow, name, status, body) {
    card.raw.append(
      row(
        "payload",
        pretty(body),
        h("code", {}, `${arrow} ${name}`),
        h("span", {}, String(status)),
      ),
    );
    card.count.textContent = `Raw payloads (${card.raw.children.length - 1})`;
  }
}
