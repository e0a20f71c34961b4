// Tool calls, as rows.
import { badge } from "./controls.js";
import { h } from "./dom.js";
import { clock, joined, latency, visible } from "./format.js";

/** @import { Call } from "./wire.js" */

/** @param {Call} call */
export function outcome({ answered, code, status }) {
  if (code) return "failed";
  if (!answered) return "under way";
  return status === "awaiting_approval" ? "asked you" : visible(status ?? "");
}

const tones = new Map([["failed", "bad"], ["under way", "ok.busy"], ["asked you", "warn"], ["pending", "warn"]]);

/** @param {Call} call */
export function callRow(call) {
  const word = outcome(call);
  return h("li.call", { "data-key": String(call.serial) },
    h("time.muted", { datetime: call.at }, clock(call.at)),
    h("span.what.clip.mono", {}, call.action),
    h("span.who.clip.muted", {}, h("bdi", {}, visible(call.client)), call.device && ` → ${call.device}`),
    badge(tones.get(word) ?? "", joined(call.code?.toLowerCase().replaceAll("_", " ") ?? word, call.replayed && "replay")),
    h("span.took.muted", {}, call.answered && latency(call.took)));
}
