// Every recent call, with filters, and the figures for each action.
import { badge, button, options } from "./controls.js";
import { byId, fill, h } from "./dom.js";
import { clock, joined, latency } from "./format.js";
import { redraw, start } from "./frame.js";
import { state } from "./state.js";

/** @import { Call } from "./wire.js" */

/** @param {Call} call */
function outcome({ answered, code, status }) {
  if (code) return "failed";
  if (!answered) return "under way";
  return status === "awaiting_approval" ? "asked you" : status ?? "";
}

const tones = new Map([["failed", "bad"], ["under way", "ok.busy"], ["asked you", "warn"], ["pending", "warn"]]);

/** @param {Call} call */
function callRow(call) {
  const word = outcome(call);
  return h("li.call", { "data-key": String(call.serial) },
    h("time.muted", { datetime: call.at }, clock(call.at)),
    h("span.what.clip.mono", {}, call.action),
    h("span.who.clip.muted", {}, h("bdi", {}, call.client), call.device && ` → ${call.device}`),
    badge(tones.get(word) ?? "", joined(call.code?.toLowerCase().replaceAll("_", " ") ?? word, call.replayed && "replay")),
    h("span.took.muted", {}, call.answered && latency(call.took)));
}

/** @type {Record<string, (call: Call) => string>} */
const facets = { client: (call) => call.client, device: (call) => call.device, action: (call) => call.action, outcome };

/** The filters live in the address, so that a view can be bookmarked. */
const chosen = new URLSearchParams(location.search);
let shown = 25;

byId("filters").onchange = ({ target }) => {
  if (!(target instanceof HTMLSelectElement)) return;
  if (target.value) chosen.set(target.name, target.value);
  else chosen.delete(target.name);
  history.replaceState(null, "", `${location.pathname}${chosen.size ? "?" : ""}${chosen}`);
  redraw();
};

function showAll() {
  shown = Infinity;
  redraw();
}

function drawCalls() {
  let calls = state.calls;
  for (const [name, facet] of Object.entries(facets)) {
    const wanted = chosen.get(name) ?? "";
    const values = [...new Set([wanted, ...state.calls.map(facet)])].filter(Boolean).sort();
    const menu = byId("filters").querySelector(`[name=${name}]`);
    if (menu) fill(menu, ...options([["", `All ${name}s`]], wanted), ...options(values.map((value) => [value, value]), wanted));
    if (wanted) calls = calls.filter((call) => facet(call) === wanted);
  }
  fill(byId("calls"),
    ...calls.slice(0, shown).map(callRow),
    calls.length > shown && h("li", {}, button("quiet.small.more", `Show all ${calls.length}`, showAll)),
    !calls.length && h("li.empty", {}, state.calls.length ? "No recent call matches." : "Calls appear here as they happen."));
}

function drawFigures() {
  const actions = state.actions.toSorted((a, b) => b.calls - a.calls);
  /** @param {string} label @param {number} value */
  const total = (label, value) => h("div.card", {}, h("dt", {}, label), h("dd", {}, value.toLocaleString()));
  fill(byId("totals"),
    total("Calls", actions.reduce((sum, each) => sum + each.calls, 0)),
    total("Errors", actions.reduce((sum, each) => sum + each.failures, 0)),
    total("Under way", state.calls.filter((call) => !call.answered).length));
  fill(byId("actions"), ...actions.map(({ action, calls, failures, median, p95 }) =>
    h("tr", { "data-key": action },
      h("td.mono", {}, action),
      h("td", {}, calls.toLocaleString()),
      h(failures ? "td.failures" : "td.muted", {}, failures.toLocaleString()),
      h("td", {}, latency(median)),
      h("td", {}, latency(p95)))));
}

start(() => {
  drawCalls();
  drawFigures();
});
