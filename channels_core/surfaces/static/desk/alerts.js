/** A sound, and a notification, when someone begins to wait. */

import { button, el } from "../client/dom.js";
import { kept } from "../client/http.js";
import { sign, toast } from "./pieces.js";
import { t } from "./words.js";

/** @type {AudioContext | undefined} */
let audio;
const isOn = () => kept("localStorage", "desk muted") === "";

// A browser lets a page make a sound only after a press.
for (const press of ["pointerup", "keydown"]) {
  addEventListener(press, () => {
    audio ??= new AudioContext();
    audio.resume();
  });
}

/** @param {string} text */
export function announce(text) {
  if (!isOn()) return;
  chime();
  if (document.hasFocus() || globalThis.Notification?.permission !== "granted") return;
  try {
    new Notification(text, { tag: "desk" }).onclick = () => focus();
  } catch {
    navigator.vibrate?.(200); // Android has notifications only for service workers.
  }
}

/** Turns them on and off. The first press asks for leave to notify. */
export function alertsButton() {
  const label = el("span", "");
  const unasked = () => isOn() && globalThis.Notification?.permission === "default";
  const show = () => {
    label.textContent = unasked() ? t("Notify me") : isOn() ? t("Alerts on") : t("Alerts off");
    node.classList.toggle("off", !isOn());
  };
  const toggle = async () => {
    if (!(unasked() && (await Notification.requestPermission()) !== "default")) {
      kept("localStorage", "desk muted", isOn() ? "yes" : "");
    }
    if (isOn()) chime();
    toast(isOn() ? t("You will hear this sound when someone waits.") : t("Alerts are off."));
    show();
  };
  const node = button("place", toggle, sign("bell"), label);
  show();
  return node;
}

function chime() {
  for (const [index, frequency] of [660, 880].entries()) {
    if (!audio) return;
    const [tone, volume] = [new OscillatorNode(audio, { frequency }), new GainNode(audio)];
    const at = audio.currentTime + index * 0.16;
    volume.gain.setValueAtTime(0.25, at).exponentialRampToValueAtTime(0.001, at + 0.5);
    tone.connect(volume).connect(audio.destination);
    tone.start(at);
    tone.stop(at + 0.5);
  }
}
