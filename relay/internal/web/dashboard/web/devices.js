// A device's card, with its sessions, and the dialog that manages it.
import { badge, button, confirmed, dialog, renameForm, toast } from "./controls.js";
import { h } from "./dom.js";
import { ago, clock, count, joined, sentence } from "./format.js";
import { notHeard, periodRow } from "./periods.js";
import { command } from "./relay.js";
import { address, asks, periods, sessionPath, state } from "./state.js";
import { behindBadge, upkeep } from "./upgrade.js";

/** @import { Device, Session } from "./wire.js" */

const systems = new Map([["windows", "Windows"], ["linux", "Linux"], ["darwin", "macOS"]]);

/** @param {Partial<Session>} session */
export function sessionBadge({ state, exitCode, lost }) {
  if (lost) return badge("warn", "lost");
  if (state === "running") return badge("ok.busy", "running");
  if (state === "input") return badge("warn", "wants input");
  if (state === "secret") return badge("warn", "wants a password");
  if (state === "exited") return badge("", "ended");
  return exitCode ? badge("bad", `exit ${exitCode}`) : badge("", "idle");
}

/** @param {Device} device @param {Session} session */
function sessionRow(device, session) {
  return h("li.linked", { "data-key": session.sessionId },
    h("a.session", { href: sessionPath(device, session.sessionId) },
      h("div.grow", {},
        h("p.clip", {}, h("strong", {}, session.name || session.sessionId),
          h("span.muted.small", {}, " · ", joined(session.name !== session.profile && session.profile, session.inside && `inside ${session.inside}`, ago(session.activeAt)))),
        h("p.clip.mono.muted", {}, session.command || session.cwd || "")),
      sessionBadge(session)));
}

/** @param {Device} device */
function presence({ online, lastSeen, history = [] }) {
  const reconnects = history.slice(0, -1).filter((event) => event.online).length;
  if (!online) return lastSeen ? `offline, last seen ${ago(history[0]?.at ?? lastSeen)}` : "has never connected";
  return joined(history[0] ? `connected ${ago(history[0].at)}` : "online", reconnects > 0 && count(reconnects, "recent reconnect"));
}

/** @param {Device} device */
export function deviceCard(device) {
  const { sessions = [], gate, problem } = device.detail ?? {};
  const live = sessions.filter(({ state }) => state !== "exited");
  return h("article.card.device", { "data-key": device.key },
    h("header", {},
      h(`span.dot.${device.online ? "ok" : ""}`),
      h("div.grow", {},
        h("div.row", {}, h("h2", {}, device.deviceId),
          gate?.paused && badge("bad", "paused"),
          asks(device) && badge("", "asks first"),
          gate?.policy.default === "read-only" && badge("", "read-only"),
          behindBadge(device)),
        h("p.muted.small", {}, joined(systems.get(device.os) ?? device.os, presence(device)))),
      button("small.manage", "Manage", () => manage(device), { "aria-label": `Manage ${device.deviceId}` })),
    h("ul.list", {},
      gate?.paused && h("li.muted.small", {}, h("p", {}, "Paused at the machine. Only ", h("code", {}, "resume"), " in its console lifts that.")),
      notHeard("stop", [device]) && h("li.muted.small", {}, "It has not heard of Stop yet. It will before anything else reaches it."),
      !!problem && h("li.muted.small", {}, sentence(problem)),
      ...periods([device]).map(periodRow),
      ...[...live, ...sessions.filter((session) => !live.includes(session))].map((session) => sessionRow(device, session)),
      device.detail && !problem && !sessions.length && h("li.muted.small", {}, "No sessions yet.")));
}

/** @param {Device} device */
function manage(device) {
  const links = (device.history ?? []).map(({ at, online }) => h("p", {}, `${clock(at)} ${online ? "connected" : "disconnected"}`));
  /** @param {string} label @param {(Node | string)[]} value */
  const fact = (label, ...value) => (value.some(Boolean) ? [h("dt", {}, label), h("dd", {}, ...value)] : []);
  const box = dialog(device.deviceId,
    ...renameForm(device.deviceId, (name) => command("rename-device", { device: address(device), args: { name } }).then(() => box.close())),
    h("dl.facts", {},
      ...fact("Version", device.build),
      ...fact("Shells", joined(...(device.profiles ?? []))),
      ...fact("Offers", joined(...(device.capabilities ?? []))),
      ...fact("Recently", ...links)),
    upkeep(device, () => box.close()),
    h("div.spread", {},
      device.builtIn ? h("span") : button("danger.revoke", "Revoke", () => (box.close(), revoke(device))),
      button("", "Close", () => box.close(), { autofocus: true })));
}

/** @param {Device} device */
async function revoke(device) {
  const { deviceId, online } = state.devices.find(({ key }) => key === device.key) ?? device;
  const consequence = online
    ? "Its sessions end, and it must be paired again before anyone can use it."
    : "No client can use it until it is paired again. It is offline, so its sessions go on until it next reaches this relay.";
  if (!(await confirmed(`Revoke ${deviceId}?`, consequence, "Revoke"))) return;
  await command("revoke-device", { device: address(device) });
  toast(`${deviceId} is revoked.`);
}
