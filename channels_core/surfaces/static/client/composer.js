/** The box in which a message is written. */

import { arrange, el, iconButton } from "./dom.js";
import { kept } from "./http.js";

/** @import { Settings } from "./types.js" */

/** @typedef {object} ComposerOptions
 * @property {Pick<Settings, "texts" | "files">} settings
 * @property {string} name Under which a draft is kept over a reload.
 * @property {(text: string, files: File[]) => void} send
 * @property {() => void} [stop]
 * @property {boolean} [attachments]
 */

/** @type {Map<string, WeakRef<HTMLTextAreaElement>>} */
const inputs = new Map();

/** Put text before the draft of this name, whether or not its composer is drawn yet.
 * @param {string} name @param {string} text */
export function returnToDraft(name, text) {
  const draft = `${text}\n${kept("sessionStorage", `draft ${name}`)}`.trim();
  const input = inputs.get(name)?.deref();
  kept("sessionStorage", `draft ${name}`, draft);
  if (input) Object.assign(input, { value: draft }).dispatchEvent(new Event("input"));
}

/** Put its `element` where the chat's stylesheet applies. */
export class Composer {
  #options;
  #send;
  #stop;
  #chips = el("div", "chips");
  #problem = el("p", "problem", { role: "alert" });
  /** @type {Map<File, Element>} */
  #files = new Map();
  #working = false;

  /** @param {ComposerOptions} options */
  constructor(options) {
    const { settings, name, stop, attachments = true } = options;
    const { texts } = settings;
    const value = kept("sessionStorage", `draft ${name}`);
    const picker = el("input", "", { type: "file", multiple: true, hidden: true });
    const attach = attachments && iconButton("attach", texts.attach, () => picker.click());
    this.#options = options;
    this.#send = iconButton("send", texts.send, () => this.#submit());
    this.#stop = iconButton("stop", texts.stop, () => {
      stop?.();
      this.input.focus({ preventScroll: true });
    });
    const words = { ariaLabel: texts.message, placeholder: texts.placeholder };
    this.input = el("textarea", "", { rows: 1, value, ...words });
    inputs.set(name, new WeakRef(this.input));
    const row = el("div", "entry", {}, attach, this.input, this.#stop, this.#send);
    this.element = el("div", "composer", {}, this.#problem, this.#chips, row, picker);

    this.input.oninput = () => this.#changed();
    this.input.onkeydown = (event) => {
      // Safari ends a composition before the Enter that confirms it, which has the code 229.
      const composing = event.isComposing || event.keyCode === 229;
      if (event.key !== "Enter" || event.shiftKey || composing) return;
      event.preventDefault();
      this.#submit();
    };
    picker.onchange = () => {
      this.#attach(picker.files);
      picker.value = "";
    };
    if (attachments) {
      this.input.onpaste = ({ clipboardData }) => {
        if (!clipboardData?.getData("text")) this.#attach(clipboardData?.files);
      };
      this.element.ondragover = (event) => event.preventDefault();
      this.element.ondrop = (event) => {
        if (event.dataTransfer?.files.length) event.preventDefault();
        this.#attach(event.dataTransfer?.files);
      };
    }
    new ResizeObserver(() => requestAnimationFrame(() => this.#grow())).observe(row);
    this.#changed();
  }

  /** Whether an answer is under way, which Stop would end. */
  set working(/** @type {boolean} */ working) {
    this.#working = working;
    this.#offer();
  }

  #submit() {
    if (this.#send.disabled) return;
    this.#options.send(this.input.value.trim(), [...this.#files.keys()]);
    this.input.value = "";
    this.#files.clear();
    this.#changed();
    this.input.focus({ preventScroll: true });
  }

  /** @param {FileList | null | undefined} added */
  #attach(added) {
    const { texts, files: most } = this.#options.settings;
    const files = [...this.#files.keys(), ...(added ?? [])];
    const bytes = files.reduce((sum, file) => sum + file.size, 0);
    if (files.length > most.count || bytes > most.bytes || files.some((file) => !file.size)) {
      this.#problem.textContent = texts.files_refused
        .replace("{files}", `${most.count}`)
        .replace("{megabytes}", `${Number((most.bytes / 2 ** 20).toPrecision(3))}`);
      return;
    }
    for (const file of added ?? []) {
      const remove = iconButton("close", `${texts.remove} ${file.name}`, () => {
        this.#files.delete(file);
        this.#changed();
        this.input.focus({ preventScroll: true });
      });
      this.#files.set(file, el("span", "chip", {}, el("bdi", "", {}, file.name), remove));
    }
    this.#changed();
  }

  #changed() {
    kept("sessionStorage", `draft ${this.#options.name}`, this.input.value);
    this.#problem.textContent = "";
    arrange(this.#chips, [...this.#files.values()]);
    this.#offer();
    this.#grow();
  }

  #offer() {
    this.#send.disabled = !(this.input.value.trim() || this.#files.size);
    this.#send.hidden = this.#working && this.#send.disabled;
    this.#stop.hidden = !this.#working;
  }

  #grow() {
    const { style } = this.input;
    // If the box shrank even for this measuring, the list above it would lose its place.
    this.element.style.height = `${this.element.offsetHeight}px`;
    style.height = "";
    if (this.input.value) style.height = `${this.input.scrollHeight}px`;
    this.element.style.height = "";
  }
}
