// One tap grants a client a period.
import { lengths, periodRow, readFirst, usualLength } from "./approvals.js";
import { button, options, toast } from "./controls.js";
import { byId, fill, h } from "./dom.js";
import { ago, count, sentence, visible } from "./format.js";
import { redraw, start } from "./frame.js";
import { command } from "./relay.js";
import { asks, periods, requests, state } from "./state.js";

/** @import { Client, Device } from "./wire.js" */

const everywhere = "*";

/** What the owner has picked. It lives in the address, so that a bookmark keeps it. */
const picked = new URLSearchParams(location.search);

/** The owner's pick if it is still on offer, and otherwise the likeliest entry.
 * @param {string} name @param {string} label @param {[string, string][]} entries @param {string | undefined} likeliest */
function choice(name, label, entries, likeliest) {
  const offered = (/** @type {unknown} */ wanted) => entries.find(([value]) => value === wanted);
  const [value = "", text = ""] = offered(picked.get(name)) ?? offered(likeliest) ?? entries[0] ?? [];
  /** @param {Event} event */
  function onchange({ target }) {
    if (target instanceof HTMLSelectElement) picked.set(name, target.value);
    history.replaceState(null, "", `?${picked}`);
    redraw();
  }
  // The key makes a new menu for a new value, so that it never shows a stale one.
  const shown = entries.length > 1 ? h("select", { name, onchange, "data-key": value }, ...options(entries, value)) : h("strong", {}, text);
  const substitute = picked.has(name) && picked.get(name) !== value;
  return { value, text, substitute, field: h("label.field", {}, h("span.muted", {}, label), shown) };
}

/** @param {Client} client @returns {[string, string]} */
function clientEntry({ id, clientName, created }) {
  const twins = state.clients.filter((each) => each.clientName === clientName).length > 1;
  return [id, visible(clientName) + (twins ? ` (signed in ${ago(created)})` : "")];
}

/** @param {Device[]} devices @param {string} grant @param {number} seconds */
async function unlock(devices, grant, seconds) {
  const refusals = [];
  for (const { deviceId } of devices) {
    try {
      await command("unlock", { device: deviceId, args: { grant, seconds } });
    } catch (error) {
      refusals.push(`${deviceId}: ${sentence(error)}`);
    }
  }
  if (refusals.length) throw new Error(`${count(refusals.length, "device")} stayed locked. ${refusals[0]}`);
  toast("Unlocked. Tell the model to carry on.");
}

/** @param {Device[]} asking */
function form(asking) {
  if (!state.clients.length) return [h("p.notice", {}, "No client has access, so there is nothing to unlock.")];
  const newest = requests().at(-1);
  const clients = state.clients.toSorted((a, b) => Date.parse(b.lastUsed) - Date.parse(a.lastUsed));
  const client = choice("client", "Client", clients.map(clientEntry), newest?.request.grant);
  /** @type {[string, string][]} */
  const places = asking.map(({ deviceId }) => [deviceId, deviceId]);
  if (asking.length > 1) places.push([everywhere, `All ${asking.length} devices that ask`]);
  const place = choice("device", "On", places, newest?.device.deviceId ?? state.calls.find((call) => call.device)?.device);
  const length = choice("seconds", "For", lengths, usualLength);

  const devices = asking.filter(({ deviceId }) => place.value === everywhere || place.value === deviceId);
  const covered = requests().filter(({ device, request }) => request.grant === client.value && devices.includes(device));
  const tap = () => {
    // Otherwise the next client with a request would take this one's place under the owner's finger.
    picked.set("client", client.value);
    picked.set("device", place.value);
    return unlock(devices, client.value, Number(length.value));
  };
  return [
    h("div", {}, client.field, place.field, length.field),
    (client.substitute || place.substitute) && h("p.notice.warn", {}, "The client or device that you picked earlier is not available. Check the ones above."),
    readFirst(devices, client.value, "big", redraw) || button("primary.big", `Unlock for ${length.text}`, tap, {
      id: "unlock-now", disabled: state.stopped, "data-decides": [client.value, place.value, ...covered.map(({ request }) => request.id)].join(" "),
    }),
    state.stopped && h("p.notice.bad", {}, "Stop is on. Resume first."),
    covered.length > 0 && h("p.notice.warn", {},
      `Unlocking also approves the ${count(covered.length, "request")} that it has waiting below.`),
  ];
}

start(() => {
  const asking = state.devices.filter(asks);
  byId("nobody-asks").hidden = asking.length > 0 || state.devices.some((device) => device.online && !device.detail);
  fill(byId("unlock-form"), ...(asking.length ? form(asking) : []));
  fill(byId("periods"), ...periods().map(periodRow));
});
