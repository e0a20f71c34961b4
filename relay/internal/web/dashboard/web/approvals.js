// Requests that wait for the owner, and periods.
import { badge, button, options, toast } from "./controls.js";
import { h } from "./dom.js";
import { count, joined, left, visible } from "./format.js";
import { command } from "./relay.js";
import { requests } from "./state.js";

/** @import { Device, Period, Request } from "./wire.js" */

/** The periods on offer, in seconds. @type {[string, string][]} */
export const lengths = [["60", "1 minute"], ["900", "15 minutes"], ["3600", "1 hour"], ["21600", "6 hours"], ["86400", "1 day"], ["604800", "7 days"]];
export const usualLength = "21600";

const shownAtOnce = 10;

/** The requests that the owner has opened in full, by key. @type {Map<string, Request>} */
const opened = new Map();

/** @param {Device} device @param {Request} request */
const keyOf = (device, request) => `${device.key} ${request.id}`;

/** The requests that have a card: the oldest, and any that were opened. */
const shown = () => requests().filter(({ device, request }, at) => at < shownAtOnce || opened.has(keyOf(device, request)));

/** @param {{device: Device, request: Request}[]} these */
async function open(these) {
  for (const { device, request } of these) opened.set(keyOf(device, request), await command("show", { device: device.deviceId, args: { id: request.id } }));
}

/**
 * A period also approves all that its client has waiting. While the page does not
 * show all of that, this returns the button to offer in place of one that grants it.
 * @param {Device[]} devices @param {string} grant @param {string} classes @param {() => void} redraw
 */
export function readFirst(devices, grant, classes, redraw) {
  const unread = requests().filter(({ device, request }, at) =>
    request.grant === grant && devices.includes(device) && (request.omitted || at >= shownAtOnce) && !opened.has(keyOf(device, request)));
  return unread.length > 0 && button(`read-first.${classes}`, `Show ${count(unread.length, "request")} in full`, () => open(unread).finally(redraw));
}

/** @param {() => void} redraw */
export function waiting(redraw) {
  const all = requests();
  const keys = new Set(all.map(({ device, request }) => keyOf(device, request)));
  for (const key of opened.keys()) if (!keys.has(key)) opened.delete(key);
  const cards = shown().map(({ device, request }) => card(device, request, redraw));
  return [...cards, all.length > cards.length && h("p.notice.warn", {}, `And ${count(all.length - cards.length, "more request")} behind these.`)];
}

/** The text is never clipped or scrolled: the buttons come only after all of it.
 * @param {Device} device @param {Request} listed @param {() => void} redraw */
function card(device, listed, redraw) {
  const key = keyOf(device, listed);
  const request = opened.get(key) ?? listed;
  const target = { device: device.deviceId, args: { id: request.id } };
  const deny = button("deny", "Deny", () => command("deny", target).then(() => toast("Denied. Nothing ran.")));
  const lines = request.text.split("\n").length;
  return h("article.card.request", { "data-key": key },
    h("header.spread", {},
      h("h2", {}, h("bdi", {}, request.client), " asks to use ", device.deviceId),
      badge("warn", left(request.expiresAt))),
    h("p.muted.small", {}, joined(request.action, request.session && `session ${request.session}`, request.profile !== request.session && request.profile, lines > 1 && count(lines, "line"))),
    h("pre", {}, request.text),
    request.omitted
      ? h("div.decide", {}, button("primary.show", `Show the other ${count(request.omitted, "byte")}`, () => open([{ device, request }]).then(redraw)), deny)
      : h("div.decide", {}, approveOnce(device, request), deny, readFirst([device], request.grant, "", redraw) || approveFor(device, request)));
}

/** @param {Device} device @param {Request} request @param {number} seconds */
async function approve(device, request, seconds) {
  await command("approve", { device: device.deviceId, args: { id: request.id, seconds } });
  toast(seconds ? "Approved and unlocked." : "Approved.");
}

/** @param {Device} device @param {Request} request */
const approveOnce = (device, request) => button("primary.approve", "Approve once", () => approve(device, request, 0), { "data-decides": request.id });

/** @param {Device} device @param {Request} request */
const approveFor = (device, request) =>
  h("div.pair", {},
    button("approve-for", "Approve all for", (self) => approve(device, request, Number(self.parentElement?.querySelector("select")?.value)), { "data-decides": request.id }),
    h("select", { "aria-label": "How long" }, ...options(lengths, usualLength)));

/** @param {{device: Device, period: Period}} granted */
export function periodRow({ device, period }) {
  const lock = () => command("lock", { device: device.deviceId, args: { grant: period.grant } }).then(() => toast("Locked. It must ask again."));
  return h("li.period", { "data-key": `${device.key} ${period.grant}` },
    h("div.grow", {},
      h("p", {}, h("bdi", {}, visible(period.client)), " is unlocked on ", device.deviceId),
      h("p.muted.small", {}, left(period.until))),
    button("small.lock", "Lock now", lock));
}
