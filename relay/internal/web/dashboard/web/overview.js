// The first page: what is left to set up, the devices and the latest calls.
import { callRow } from "./calls.js";
import { button } from "./controls.js";
import { deviceCard } from "./devices.js";
import { byId, fill, h } from "./dom.js";
import { redraw, start } from "./frame.js";
import { state } from "./state.js";
import { drawSteps } from "./steps.js";

/** @import { Device } from "./wire.js" */

const pageSize = 20;
const search = /** @type {HTMLInputElement} */ (byId("search"));
let shown = pageSize;

/** @param {Device} device */
const isBusy = (device) => Number(!!device.detail?.sessions?.some((session) => session.state !== "exited"));

function found() {
  const wanted = search.value.trim().toLowerCase();
  return state.devices
    .filter(({ deviceId, detail }) => [deviceId, ...(detail?.sessions ?? []).map((each) => each.name ?? "")].some((name) => name.toLowerCase().includes(wanted)))
    .sort((a, b) => isBusy(b) - isBusy(a));
}

function showMore() {
  shown += pageSize * 5;
  redraw();
}

search.oninput = redraw;
start(() => {
  byId("first-visit").hidden = drawSteps() === 0;
  byId("overview").hidden = !state.devices.length;
  search.hidden = state.devices.length <= 5 && !search.value;
  const devices = found();
  fill(byId("devices"),
    ...devices.slice(0, shown).map(deviceCard),
    devices.length > shown && button("more", `Show more (${(devices.length - shown).toLocaleString()} left)`, showMore),
    !devices.length && h("p.empty", {}, "No device or session has that name."));
  fill(byId("latest"), ...state.calls.slice(0, 8).map(callRow), !state.calls.length && h("li.empty", {}, "Calls appear here as they happen."));
});
