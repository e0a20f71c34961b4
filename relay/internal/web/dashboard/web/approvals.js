// Requests that wait for the owner, and what became of them.
import { badge, button, lengthMenu } from "./controls.js";
import { h, lazy } from "./dom.js";
import { count, left, secondsUntil } from "./format.js";
import { command, decide } from "./relay.js";
import { address, clientName, outcomes, requests, sessionPath } from "./state.js";

/** @import { Device, Outcome, Request } from "./wire.js" */
/** @typedef {{device: Device, request: Request}} Held */

const shownAtOnce = 10;
/** A page shows the outcomes of the last so many seconds that this tab has not shown yet. */
const outcomeLife = 60;

/** The requests that the owner has opened in full, by key. @type {Map<string, Request>} */
const opened = new Map();
/** The keys of the requests that this page has shown. Their outcomes stay until they are dismissed. @type {Set<string>} */
const seen = new Set();

/** @param {Held} held */
export const keyOf = ({ device, request }) => `${device.key} ${request.id}`;

/** The requests that have a card: the oldest, and any that were opened. */
const withCard = () => requests().filter((held, at) => at < shownAtOnce || opened.has(keyOf(held)));

/** The requests whose whole text is on the page. Only these can be approved. */
export const shownInFull = () => withCard().filter((held) => !held.request.omitted || opened.has(keyOf(held)));

/** @param {Held[]} these */
async function open(these) {
  for (const held of these) opened.set(keyOf(held), await command("show", { device: address(held.device), args: { id: held.request.id } }));
}

/** A client's requests on some devices that the page does not show in full. @param {Device[]} devices @param {string} grant */
export function unread(devices, grant) {
  const read = new Set(shownInFull().map(keyOf));
  return requests().filter((held) => held.request.grant === grant && devices.includes(held.device) && !read.has(keyOf(held)));
}

/** @param {Held[]} these @param {string} classes @param {() => void} redraw */
export const openButton = (these, classes, redraw) =>
  button(`read-first.${classes}`, `Show ${count(these.length, "request")} in full`, () => open(these).finally(redraw));

/** On a device of the first release, a period also approves these. @param {Held[]} these */
export const approvedUnseen = (these) => these.filter(({ device }) => !device.detail?.gate?.namedOnly);

/** Each request's card, or its outcome in the same place. @param {() => void} redraw */
export function waiting(redraw) {
  const all = requests();
  const cards = withCard();
  const keys = new Set(all.map(keyOf));
  for (const key of opened.keys()) if (!keys.has(key)) opened.delete(key);
  for (const held of cards) seen.add(keyOf(held));
  for (const each of outcomes()) {
    const key = keyOf(each);
    if (!sessionStorage.getItem(`shown ${key}`) && secondsUntil(each.outcome.decidedAt) > -outcomeLife) seen.add(key);
    if (seen.has(key) && each.outcome.result !== "approved") sessionStorage.setItem(`shown ${key}`, "yes");
  }
  const ended = outcomes().filter((each) => seen.has(keyOf(each)));
  /** @param {Held[]} these */
  const dismiss = (these) => {
    for (const key of these.map(keyOf)) {
      seen.delete(key);
      sessionStorage.setItem(`shown ${key}`, "yes");
    }
    redraw();
  };
  const rows = [
    ...cards.map((held) => ({ held, node: card(held, redraw) })),
    ...ended.map((held) => ({ held, node: outcomeRow(held, () => dismiss([held])) })),
  ].sort((a, b) => Date.parse(a.held.request.askedAt) - Date.parse(b.held.request.askedAt));
  const behind = all.filter((held) => !cards.some((each) => keyOf(each) === keyOf(held)));
  return [
    ...rows.map(({ node }) => node),
    behind.length > 0 && h("div.notice.warn.spread", {}, `And ${count(behind.length, "more request")} behind these.`, openButton(behind, "small", redraw)),
    ended.length > 1 && button("small.quiet.more.dismiss-all", `Dismiss ${count(ended.length, "outcome")}`, () => dismiss(ended)),
  ];
}

/**
 * Numbers the lines, so that one that wraps does not look like two. It marks tabs,
 * spaces at a line's end, and the characters that the device wrote out.
 * @param {string} text
 */
const numbered = (text) =>
  text.split("\n").map((line) => {
    const pieces = line.split(/(‹[^›]*›|\t|(?<! ) +$)/);
    // Past a point, marking them would only stall the page.
    const marked = pieces.length > 2000 ? [line] : pieces.map((piece, i) => (i % 2 ? h(piece === "\t" ? "mark.tab" : "mark", {}, piece) : piece));
    return h("span.line", {}, ...marked, "\n");
  });

/** The text is never clipped or scrolled: the buttons come only after all of it. @param {Held} held @param {() => void} redraw */
function card(held, redraw) {
  const { device } = held;
  const request = opened.get(keyOf(held)) ?? held.request;
  const decides = { "data-decides": request.id };
  /** @param {number} seconds */
  const approve = (seconds) => decide("approve", device, { id: request.id, seconds });
  const deny = button("deny", "Deny", () => command("deny", { device: address(device), args: { id: request.id } }), decides);
  const length = lengthMenu(redraw);
  const unseen = approvedUnseen(unread([device], request.grant));
  const facts = [
    ...(request.session ? [{ name: "Session", value: request.session }] : []),
    ...(request.profile && request.profile !== request.session ? [{ name: "Shell", value: request.profile }] : []),
    ...(request.facts ?? []),
  ];
  return h("article.card.request", { "data-key": keyOf(held) },
    h("header.spread", {},
      h("h2", {}, h("bdi", {}, clientName(request)), " asks to use ", device.deviceId),
      badge("warn", left(request.expiresAt))),
    h("dl.fields", {}, ...[{ name: "Action", value: request.action }, ...facts].map(({ name, value }) => h("div", {}, h("dt", {}, name), h("dd", {}, value)))),
    lazy("pre.lines", String(request.omitted ?? 0), () => numbered(request.text)),
    request.omitted
      ? h("div.decide", {}, button("primary.show", `Show the other ${count(request.omitted, "byte")}`, () => open([held]).then(redraw)), deny)
      : h("div.decide", {}, button("primary.approve", "Approve once", () => approve(0), decides), deny,
        unseen.length > 0
          ? openButton(unseen, "", redraw)
          : h("div.pair", {}, button("approve-for", "Approve, unlock for", () => approve(length.seconds), decides), length.menu)));
}

/** @type {Record<Outcome["result"], [tone: string, label: string]>} */
const results = {
  approved: ["ok.busy", "approved"], started: ["ok", "started"], ran: ["ok", "ran"], failed: ["bad", "failed"],
  denied: ["", "denied"], expired: ["warn", "expired"], cancelled: ["warn", "cancelled"],
};

/** @param {Held & {outcome: Outcome}} held @param {() => void} dismiss */
function outcomeRow(held, dismiss) {
  const { device, request, outcome } = held;
  const [tone, label] = results[outcome.result] ?? ["", "ended"];
  return h("article.card.outcome", { "data-key": keyOf(held), role: "status" },
    h("div.grow", {},
      h("p.headline", {}, badge(tone, label), h("span.clip.mono", {}, request.text.replaceAll("\n", " ↵ "))),
      h("p.muted.small", {}, outcome.note, " ", outcome.sessionId && h("a", { href: sessionPath(device, outcome.sessionId) }, "See\u00a0output"))),
    button("small.quiet.dismiss", "✕", dismiss, { "aria-label": "Dismiss" }));
}
