// The first page: what is left to set up, what was run lately, and the devices.
import { button } from "./controls.js";
import { deviceCard } from "./devices.js";
import { byId, fill, h } from "./dom.js";
import { redraw, start } from "./frame.js";
import { guide } from "./guide.js";
import { History } from "./history.js";
import { historyItems } from "./history-rows.js";
import { state } from "./state.js";
import { drawSteps } from "./steps.js";

/** @import { Device } from "./wire.js" */

const pageSize = 20;
const search = /** @type {HTMLInputElement} */ (byId("search"));
let shown = pageSize;
const latest = new History({}, matchMedia("(max-width: 54rem)").matches ? 4 : 10); // a phone has the devices below them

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
  guide();
  byId("overview").hidden = !state.devices.length;
  search.hidden = state.devices.length <= 5 && !search.value;
  const devices = found();
  fill(byId("devices"),
    ...devices.slice(0, shown).map(deviceCard),
    devices.length > shown && button("more", `Show more (${(devices.length - shown).toLocaleString()} left)`, showMore),
    !devices.length && h("p.empty", {}, "No device or session has that name."));
  fill(byId("latest"), ...historyItems(latest.read(state.devices), "Commands and file changes appear here as they happen."));
});
