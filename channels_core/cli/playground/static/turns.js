import { follow, h } from "./dom.js";

const STATES = { proposed: "awaits approval", shown: "component" };

/** A line that opens to show `detail`. */
function row(className, detail, ...summary) {
  return h("details", { className }, h("summary", {}, ...summary), h("pre", {}, detail));
}

function step({ name, arguments: given, state, result, action }) {
  const label = action && state === "done" ? "approved, done" : (STATES[state] ?? state);
  const call = h("code", {}, h("b", {}, name), given !== undefined && `(${given})`);
  return row("step", result, call, h("span", { className: `badge ${state}` }, label));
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

  /** `who` names the phone, or the web chat, that the event is about. */
  handle(event, platform, who) {
    let card = this.open.get(who);
    // Messages that are sent before any answer are one turn.
    if (!card || (event.kind === "said" && (card.answered || event.tapped || !event.body)))
      card = this.begin(event, platform, who);
    if (event.kind === "said") {
      const { text, file, tapped } = event;
      const attached = file && h("a", { href: file.url, download: file.name }, `📎 ${file.name}`);
      card.words.append(card.words.textContent && " · ", ...(file ? [attached, " "] : []));
      card.words.append(tapped ? `Tapped “${text}”` : text);
      if (event.body) this.payload(card, "→", "webhook", "", event.body);
    } else if (event.kind === "call") {
      this.payload(card, "←", event.method, event.status, event.params);
      if (event.message) {
        card.answered = true;
        card.time.textContent = `${(event.at - card.began).toFixed(1)} s`;
      }
    } else if (event.kind === "alert") {
      card.steps.append(h("p", { className: "pause" }, event.reason));
    } else if (event.kind === "pause") {
      const words = event.paused ? "Handed to staff" : "Handed back to the bot";
      // The reason may come a moment after the pause.
      if (event.paused) card.pause?.remove();
      const line = h("p", { className: "pause" }, words, event.reason && `: ${event.reason}`);
      card.pause = event.paused ? line : undefined;
      card.steps.append(line);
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

  begin({ at }, platform, who) {
    const card = {
      began: at,
      words: h("p", { dir: "auto" }),
      time: h("time"),
      steps: h("div"),
      count: h("summary"),
    };
    card.raw = h("details", { className: "raw", hidden: true }, card.count);
    const name = h("span", { className: "channel" }, who);
    this.list.append(
      h(
        "li",
        { className: platform },
        h("header", {}, name, card.words, card.time),
        card.steps,
        card.raw,
      ),
    );
    this.open.set(who, card);
    return card;
  }

  payload(card, arrow, name, status, body) {
    card.raw.append(
      row("payload", body, h("code", {}, `${arrow} ${name}`), h("span", {}, String(status))),
    );
    card.raw.hidden = false;
    card.count.textContent = `Raw payloads (${card.raw.children.length - 1})`;
  }
}
