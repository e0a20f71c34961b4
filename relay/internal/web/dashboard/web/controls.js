// Buttons, dialogs and messages.
import { byId, h } from "./dom.js";
import { sentence } from "./format.js";

/** @import { Attributes, Child } from "./dom.js" */

/** How long a button that lets something run must have stood still, in milliseconds. */
const settling = 600;

/** @param {string} text @param {"ok" | "bad"} tone */
export function toast(text, tone = "ok") {
  const note = h(`p.notice.${tone}`, { onclick: () => note.remove() }, text);
  byId("toasts").replaceChildren(note);
  setTimeout(() => note.remove(), tone === "ok" ? 3000 : 20000);
}

/**
 * A button that does one thing at a time, and reports a failure.
 * @param {string} classes
 * @param {string} label
 * @param {(button: HTMLElement) => unknown} act
 * @param {Attributes} attributes "data-decides" names what it would let run: see settle
 */
export function button(classes, label, act, attributes = {}) {
  /** @param {Event} event */
  async function onclick({ currentTarget: self }) {
    if (!(self instanceof HTMLElement) || self.matches("[aria-busy], [aria-disabled]")) return;
    self.setAttribute("aria-busy", "true");
    try {
      await act(self);
    } catch (error) {
      toast(sentence(error), "bad");
    } finally {
      self.removeAttribute("aria-busy");
    }
  }
  return h(`button.${classes}`, { type: "button", "data-key": label, onclick, ...attributes }, label);
}

/** @type {WeakMap<Element, {place: string, timer: number}>} */
const places = new WeakMap();

/**
 * Disables for a moment each granting button that has just appeared, moved or
 * changed its meaning, so that a tap meant for one request never approves another.
 */
export function settle() {
  for (const each of document.querySelectorAll("[data-decides]")) {
    const place = `${Math.round(each.getBoundingClientRect().top + scrollY)} ${each.getAttribute("data-decides")}`;
    const before = places.get(each);
    if (before?.place === place) continue;
    clearTimeout(before?.timer);
    each.setAttribute("aria-disabled", "true");
    places.set(each, { place, timer: setTimeout(() => each.removeAttribute("aria-disabled"), settling) });
  }
}

/** @param {string} title @param {Child[]} children */
export function dialog(title, ...children) {
  const element = document.createElement("dialog");
  element.className = "card";
  element.ariaLabel = title;
  element.append(h("div.stack", {}, h("h2", {}, title), ...children));
  element.onclose = () => element.remove();
  document.body.append(element);
  element.showModal();
  return element;
}

/**
 * Asks before something that cannot be undone.
 * @param {string} question @param {string} consequence @param {string} verb
 * @returns {Promise<boolean>}
 */
export function confirmed(question, consequence, verb) {
  const box = dialog(question, h("p.muted", {}, consequence),
    h("div.actions.end", {}, button("", "Cancel", () => box.close()), button("danger.confirm", verb, () => box.close("yes"))));
  return new Promise((resolve) => box.addEventListener("close", () => resolve(box.returnValue === "yes")));
}

/** @param {string} tone @param {string} text */
export const badge = (tone, text) => h(`span.badge.${tone}`, {}, text);

/**
 * A menu's entries, from pairs of value and label.
 * @param {[string, string][]} entries @param {string} chosen
 */
export const options = (entries, chosen) =>
  entries.map(([value, label]) => {
    const option = h("option", { "data-key": value, selected: value === chosen }, label);
    option.setAttribute("value", value);
    return option;
  });
