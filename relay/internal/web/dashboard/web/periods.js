// Periods, in which a client need not ask, and what machines have yet to hear.
import { button } from "./controls.js";
import { h } from "./dom.js";
import { left, listed } from "./format.js";
import { command } from "./relay.js";
import { address, clientName, state } from "./state.js";

/** @import { Device, Period } from "./wire.js" */

/** @param {{device: Device, period: Period}} unlocked */
export const lock = ({ device, period }) => command("lock", { device: address(device), args: { grant: period.grant } });

/** @param {{device: Device, period: Period}} unlocked */
export function periodRow(unlocked) {
  const { device, period } = unlocked;
  const ending = device.unheard?.stop || device.unheard?.endPeriods?.includes(period.grant) || !state.clients.some(({ id }) => id === period.grant);
  const note = ending
    ? `Ends as soon as ${device.deviceId} hears, before the client can use it.`
    : `${left(period.until)}${device.online ? "" : `, and ${device.deviceId} is offline`}`;
  return h(`li.period.${ending ? "ending" : ""}`, { "data-key": `${device.key} ${period.grant}` },
    h("div.grow", {},
      h("p", {}, h("bdi", {}, clientName(period)), ending ? " is being locked on " : " is unlocked on ", device.deviceId),
      h("p.muted.small", {}, note)),
    !ending && button("small.lock", "Lock now", () => lock(unlocked)));
}

/**
 * Names the machines that have not confirmed a Stop or a revocation, or gives "".
 * @param {"stop" | "revocation"} what @param {Device[]} among
 */
export function notHeard(what, among = state.devices) {
  const behind = among.filter((device) => device.unheard?.[what]);
  return behind.length ? `${listed(behind.map(({ deviceId, online }) => deviceId + (online ? "" : " (offline)")))} ${behind.length > 1 ? "have" : "has"} not heard yet` : "";
}
