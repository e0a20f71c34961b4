// Buttons, dialogs and messages.
import { byId, h } from "./dom.js";
import { count, sentence } from "./format.js";

/** @import { Attributes, Child } from "./dom.js" */

/** How long a deciding button must have stood still, in milliseconds. */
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
 * @param {Attributes} attributes "data-decides" names what it decides: see settle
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
      if (self.matches("[data-decides]")) rest(self, "");
    }
  }
  return h(`button.${classes}`, { type: "button", "data-key": label, onclick, ...attributes }, label);
}

/** @type {WeakMap<Element, {place: string, timer: number}>} */
const places = new WeakMap();

/** @param {Element} element @param {string} place */
function rest(element, place) {
  clearTimeout(places.get(element)?.timer);
  element.setAttribute("aria-disabled", "true");
  places.set(element, { place, timer: setTimeout(() => element.removeAttribute("aria-disabled"), settling) });
}

/**
 * Disables for a moment each deciding button that has just appeared, moved or changed
 * its meaning, and all of them when the set of requests changes. A page that is scrolled
 * to its end slides when a request goes, so the second half of a double tap would hit another.
 * @param {string} requests stands for the set
 */
export function settle(requests) {
  for (const each of document.querySelectorAll("[data-decides]")) {
    const top = each.closest("#bar") ? 0 : Math.round(each.getBoundingClientRect().top + scrollY);
    const place = `${top} ${each.getAttribute("data-decides")} ${requests}`;
    if (places.get(each)?.place !== place) rest(each, place);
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

/** The length of a period unless the owner picks another, in seconds. */
export const usualLength = "21600";

/** @param {string} seconds */
export const isLength = (seconds) => /^[1-9]\d*$/.test(seconds) && Number(seconds) >= 60 && Number(seconds) <= 604800;

/** @type {[seconds: number, name: string][]} */
const units = [[86400, "day"], [3600, "hour"], [60, "minute"], [1, "second"]];

/**
 * The lengths of period on offer, shortest first.
 * @param {string} extra is offered too, if it is a valid length
 * @returns {[string, string][]}
 */
export const lengthEntries = (extra) =>
  [...new Set([60, 900, 3600, 21600, 86400, 604800, isLength(extra) ? Number(extra) : 60])].sort((a, b) => a - b).map((seconds) => {
    const [size, unit] = units.find(([size]) => seconds % size === 0) ?? [1, "second"];
    return [String(seconds), count(seconds / size, unit)];
  });

/** A menu of lengths. The choice lasts as long as the tab, whatever is redrawn. @param {() => void} redraw */
export function lengthMenu(redraw) {
  const chosen = sessionStorage.getItem("length") ?? usualLength;
  /** @param {Event} event */
  function onchange({ target }) {
    if (target instanceof HTMLSelectElement) sessionStorage.setItem("length", target.value);
    redraw();
  }
  return { seconds: Number(chosen), menu: h("select", { "aria-label": "How long", "data-key": chosen, onchange }, ...options(lengthEntries(chosen), chosen)) };
}

/**
 * A field for a name with its button, and a place for a refusal.
 * @param {string} value @param {(name: string) => Promise<unknown>} rename
 */
export function renameForm(value, rename) {
  const name = /** @type {HTMLInputElement} */ (h("input", { value, "aria-label": "Name", maxlength: "64", autocapitalize: "off", spellcheck: "false" }));
  const refusal = h("p.notice.bad", { hidden: true, role: "alert" });
  /** @param {Event} event */
  function onsubmit(event) {
    event.preventDefault();
    rename(name.value.trim()).then(() => toast("Renamed."), (error) => Object.assign(refusal, { textContent: sentence(error), hidden: false }));
  }
  return [h("form.rename", { onsubmit }, name, h("button", {}, "Rename")), refusal];
}
