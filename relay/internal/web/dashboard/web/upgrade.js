// Restarting and upgrading a device.
import { badge, button, dialog, toast } from "./controls.js";
import { h } from "./dom.js";
import { sentence } from "./format.js";
import { command, decide } from "./relay.js";
import { address } from "./state.js";

/** @import { Device } from "./wire.js" */
/** @typedef {{busy: boolean, text: string, failed?: boolean, done?: number, total?: number}} Upgrade */

/** The time between questions to a device that is upgrading, in milliseconds. */
const lookPause = 300;
/** How long it may go without answering. That covers a restart, a wait and a roll-back. */
const absenceLimit = 60000;

/** @param {Device} device */
export const behindBadge = ({ behind }) => !!behind && badge("warn.behind", "behind the relay");

/**
 * The part of the Manage dialog that restarts and upgrades.
 * @param {Device} device @param {() => void} close closes that dialog
 */
export function upkeep(device, close) {
  if (!device.online) return false;
  if (device.detail?.gate?.policy.default === "read-only") {
    return h("p.muted.small", {}, "It is read-only, so it can be restarted and upgraded only at the machine.");
  }
  return h("div.stack", {},
    h("p.muted.small", {}, device.behind && `The relay serves ${device.behind}. `,
      "Shells go on through a restart or an upgrade. Waiting requests and periods end."),
    h("div.actions", {},
      button("restart", "Restart", async () => {
        await decide("restart-device", device, {});
        close();
        toast(`${device.deviceId} is restarting.`);
      }),
      !!device.behind && button("primary.upgrade", "Upgrade", async () => {
        /** @type {Upgrade} */
        const begun = await decide("upgrade-device", device, {});
        close();
        await follow(device, begun);
      })));
}

/** Shows an upgrade until it ends, or the owner stops looking. @param {Device} device @param {Upgrade} upgrade */
async function follow(device, upgrade) {
  const step = h("p.upgrade-step", { role: "status" });
  const bar = h("progress", { "aria-label": "Progress", max: "1" });
  const box = dialog(`Upgrade ${device.deviceId}`, step, bar, h("div.actions.end", {}, button("", "Close", () => box.close(), { autofocus: true })));
  bar.style.width = "100%";
  for (let answered = Date.now(); box.open && upgrade.busy; ) {
    step.textContent = upgrade.text;
    if (upgrade.total) bar.setAttribute("value", String((upgrade.done ?? 0) / upgrade.total));
    else bar.removeAttribute("value");
    await new Promise((resolve) => setTimeout(resolve, lookPause));
    try {
      upgrade = await command("upgrade-state", { device: address(device) });
      answered = Date.now();
    } catch (error) {
      if (Date.now() - answered > absenceLimit) upgrade = { busy: false, failed: true, text: `${sentence(error)} Look at the machine.` };
    }
  }
  bar.remove();
  step.textContent = upgrade.text;
  step.classList.add("notice", upgrade.failed ? "bad" : "ok");
}
