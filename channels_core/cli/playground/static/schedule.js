import { h } from "./dom.js";

const when = (seconds) =>
  new Date(seconds * 1000).toLocaleString([], {
    dateStyle: "medium",
    timeStyle: "short",
    hourCycle: "h23",
  });

/** What waits for its time, and the buttons that move the bot's clock. */
export class Schedule {
  running = false;

  constructor(element, advance) {
    this.element = element;
    for (const button of element.querySelectorAll("button"))
      button.onclick = () => advance(button.dataset.seconds).then(() => this.refresh());
    // Any code may set a timer, and no event tells of it.
    setInterval(() => this.refresh(), 500);
  }

  async refresh() {
    const response = this.running && (await fetch("scheduled").catch(() => null));
    if (!response?.ok) return;
    const { now, waiting } = await response.json();
    const rows = waiting.map(({ at, text, wakes }) =>
      h("li", { title: text }, h("time", {}, when(at)), wakes && "Wakes the agent: ", text),
    );
    this.element.querySelector("ol").replaceChildren(...rows);
    this.element.querySelector("#now").textContent = when(now);
    const next = this.element.querySelector("#next");
    next.disabled = !waiting.length;
    next.dataset.seconds = Math.max((waiting[0]?.at ?? now) - now, 0);
  }
}
