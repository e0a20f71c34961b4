// One tap starts a period for a client, on one device or on all.
import { approvedUnseen, keyOf, openButton, shownInFull, unread } from "./approvals.js";
import { button, isLength, lengthEntries, options, toast, usualLength } from "./controls.js";
import { byId, fill, h } from "./dom.js";
import { count, listed, sentence } from "./format.js";
import { redraw, start } from "./frame.js";
import { lock, periodRow } from "./periods.js";
import { decide } from "./relay.js";
import { address, asks, clientName, findDevice, periods, requests, state } from "./state.js";

/** @import { Device } from "./wire.js" */
/** @import { Held } from "./approvals.js" */

const everywhere = "*";

/** What the owner has picked. It lives in the address, so that a bookmark keeps it. */
const picked = new URLSearchParams(location.search);

/** The latest request to arrive. It stays after it is decided, so that an older one never takes its place under a finger.
 * @type {Held | undefined} */
let latest;

/** @param {string} name @param {string} value */
function pick(name, value) {
  picked.set(name, value);
  history.replaceState(null, "", `?${picked}`);
  redraw();
}

/** The owner's pick if it is still on offer, and otherwise the likeliest entry.
 * @param {string} name @param {string} label @param {[string, string][]} entries @param {string | undefined} likeliest */
function choice(name, label, entries, likeliest) {
  const offered = (/** @type {unknown} */ wanted) => entries.find(([value]) => value === wanted);
  const [value = "", text = ""] = offered(picked.get(name)) ?? offered(likeliest) ?? entries[0] ?? [];
  const onchange = (/** @type {Event} */ { target }) => target instanceof HTMLSelectElement && pick(name, target.value);
  // The key makes a new menu for a new value, so that it never shows a stale one.
  const shown = entries.length > 1 ? h("select", { name, onchange, "data-key": value }, ...options(entries, value)) : h("strong", {}, text);
  const substitute = picked.has(name) && picked.get(name) !== value;
  return { value, text, substitute, field: h("label.field", {}, h("span.muted", {}, label), shown) };
}

/** @param {Device[]} devices @param {string} grant @param {number} seconds @param {Held[]} approved */
async function unlock(devices, grant, seconds, approved) {
  const refusals = (await Promise.all(devices.map((device) => {
    const approve = approved.filter((held) => held.device === device).map(({ request }) => request.id);
    return decide("unlock", device, { grant, seconds, approve }).then(() => [], (error) => [{ device, error }]);
  }))).flat();
  if (!refusals.length) return toast("Unlocked. Tell the model to carry on.");
  const others = devices.length - refusals.length;
  throw new Error(`${others ? `Unlocked on ${count(others, "device")}, but not` : "Not unlocked"} on ${listed(refusals.map(({ device }) => device.deviceId))}. ${sentence(refusals[0]?.error)}`);
}

/** @param {Device[]} asking */
function choices(asking) {
  const newest = requests().at(-1);
  if (newest && (!latest || Date.parse(newest.request.askedAt) > Date.parse(latest.request.askedAt))) latest = newest;
  const named = findDevice(picked.get("device") ?? ""); // a bookmark may hold a name
  if (named) picked.set("device", address(named));

  const clients = state.clients.toSorted((a, b) => Date.parse(b.lastUsed) - Date.parse(a.lastUsed));
  /** @type {[string, string][]} */
  const places = asking.map((device) => [address(device), device.deviceId + (device.online ? "" : " (offline)")]);
  if (asking.length > 1 || picked.get("device") === everywhere) places.push([everywhere, "All devices that ask"]);
  const seconds = picked.get("seconds") ?? usualLength;
  return {
    client: choice("client", "Client", clients.map(({ id, clientName }) => [id, clientName]), latest?.request.grant),
    place: choice("device", "On", places, latest && address(latest.device)),
    length: choice("seconds", "For", lengthEntries(seconds), isLength(seconds) ? seconds : undefined),
  };
}

/** @param {Device[]} asking */
function form(asking) {
  if (!state.clients.length) return [h("p.notice", {}, "No client has access, so there is nothing to unlock.")];
  const { client, place, length } = choices(asking);
  const devices = asking.filter((device) => place.value === everywhere || place.value === address(device));
  /** @param {Held} held */
  const covers = ({ device, request }) => request.grant === client.value && devices.includes(device);
  const approved = shownInFull().filter(covers);
  const left = unread(devices, client.value);
  const other = requests().findLast((held) => !covers(held));
  /** @param {Held} held */
  const follow = ({ device, request }) => {
    pick("client", request.grant);
    if (!devices.includes(device)) pick("device", address(device));
  };
  return [
    h("div", {}, client.field, place.field, length.field),
    (client.substitute || place.substitute) && h("p.notice.warn", {}, "The client or device that you picked earlier is not available. Check the ones above."),
    length.substitute && h("p.notice.warn", {}, "The length in the address is not from 1 minute to 7 days. Check the one above."),
    approvedUnseen(left).length > 0
      ? openButton(left, "big", redraw)
      : button("primary.big", `Unlock for ${length.text}`, () => unlock(devices, client.value, Number(length.value), approved), {
        id: "unlock-now", disabled: state.stopped || !devices.some((device) => device.online),
        "data-decides": [client.value, place.value, length.value, ...approved.map(keyOf)].join(" "),
      }),
    state.stopped && h("p.notice.bad", {}, "Stop is on. Resume first."),
    approved.length > 0 && h("p.notice.warn", {}, `Unlocking also approves the ${count(approved.length, "request")} that it has waiting below.`),
    left.length > 0 && !approvedUnseen(left).length && h("p.notice", {}, `${count(left.length, "request")} that you have not read in full will go on waiting.`),
    other && h("div.notice.spread.other", {},
      h("span", {}, h("bdi", {}, clientName(other.request)), ` is waiting on ${other.device.deviceId}.`), button("small", "Switch to it", () => follow(other))),
  ];
}

start(() => {
  const asking = state.devices.filter(asks);
  const unlocked = periods();
  byId("nobody-asks").hidden = asking.length > 0;
  fill(byId("unlock-form"), ...(asking.length ? form(asking) : []));
  fill(byId("periods"), ...unlocked.map(periodRow),
    unlocked.length > 1 && h("li", {}, button("small.more.lock-all", "Lock all", () => Promise.all(unlocked.map(lock)))));
});
