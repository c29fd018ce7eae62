/** A list of cards with buttons, in which nothing moves under a finger. */

import { arrange, el } from "../client/dom.js";
import { t } from "./words.js";

/** A card keeps its place and its height for as long as the list is shown. New ones come last.
 * @template T */
export class Steady {
  element = el("div", "cards");
  /** @type {Map<string | number, { node: HTMLElement, from: string, ended?: boolean }>} */
  #cards = new Map();
  #options;

  /** @param {object} options
   * @param {(row: T) => string | number} options.key
   * @param {(row: T) => HTMLElement} options.draw
   * @param {Element} options.empty
   * @param {(key: string | number) => Promise<string>} [options.why] Why a row has gone. */
  constructor(options) {
    this.#options = options;
  }

  /** @param {T[]} rows @param {Element[]} after */
  show(rows, ...after) {
    const { key, draw, empty, why } = this.#options;
    const present = new Set(rows.map(key));
    for (const row of rows) {
      const [old, from] = [this.#cards.get(key(row)), JSON.stringify(row)];
      if (old?.ended || old?.from === from) continue;
      const node = draw(row);
      if (old) node.style.minHeight = `${old.node.getBoundingClientRect().height}px`;
      this.#cards.set(key(row), { node, from });
    }
    for (const [id, { ended }] of this.#cards) {
      if (ended || present.has(id)) continue;
      this.end(id, why ? "…" : t("No longer here"));
      why?.(id)
        .catch(() => t("No longer here"))
        .then((verdict) => this.end(id, verdict));
    }
    const nodes = [...this.#cards.values()].map(({ node }) => node);
    arrange(this.element, nodes.length || after.length ? [...nodes, ...after] : [empty]);
  }

  /** Put what became of a card over its buttons. @param {string | number} key @param {string} verdict */
  end(key, verdict) {
    const card = this.#cards.get(key);
    if (!card) return;
    card.ended = true;
    card.node.classList.add("ended");
    card.node.querySelector(".ending")?.remove();
    const place = card.node.querySelector(".actions") ?? card.node;
    place.append(el("p", "ending", { role: "status" }, el("span", "", {}, verdict)));
  }

  /** Forget the cards that have ended. */
  tidy() {
    for (const [key, { node, ended }] of this.#cards) {
      if (ended && this.#cards.delete(key)) node.remove();
    }
    if (!this.#cards.size) arrange(this.element, [this.#options.empty]);
  }
}
