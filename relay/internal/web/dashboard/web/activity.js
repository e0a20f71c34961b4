// What clients ran, from each device's audit log, with a search and a filter for failures.
import { button, options } from "./controls.js";
import { byId, fill } from "./dom.js";
import { redraw, start } from "./frame.js";
import { History } from "./history.js";
import { historyItems } from "./history-rows.js";
import { address, findDevice, state } from "./state.js";

const pageSize = 50;
/** In milliseconds, after the last keystroke. */
const searchDelay = 200;

/** The filters live in the address, so that a view can be bookmarked. */
const chosen = new URLSearchParams(location.search);
const search = /** @type {HTMLInputElement} */ (byId("words"));
const machine = /** @type {HTMLSelectElement} */ (byId("machine"));
const fromChosen = () => new History({ search: chosen.get("q") ?? "", failed: chosen.has("failed") }, pageSize);
let current = fromChosen();
let typing = 0;

/** @param {string} name @param {string} value */
function choose(name, value) {
  if (value) chosen.set(name, value);
  else chosen.delete(name);
  history.replaceState(null, "", `${location.pathname}${chosen.size ? "?" : ""}${chosen}`);
  current = fromChosen();
  redraw();
}

function showMore() {
  current.wanted += pageSize;
  redraw();
}

search.value = chosen.get("q") ?? "";
search.oninput = () => {
  clearTimeout(typing);
  typing = setTimeout(() => choose("q", search.value.trim()), searchDelay);
};
machine.onchange = () => choose("device", machine.value);
byId("all").onclick = () => choose("failed", "");
byId("failed").onclick = () => choose("failed", "1");

start(() => {
  const only = findDevice(chosen.get("device") ?? "");
  const failed = chosen.has("failed");
  byId("all").ariaPressed = String(!failed);
  byId("failed").ariaPressed = String(failed);
  machine.hidden = state.devices.length < 2;
  fill(machine, ...options([["", "All machines"]], ""), ...options(state.devices.map((device) => [address(device), device.deviceId]), only ? address(only) : ""));

  const found = current.read(only ? [only] : state.devices);
  const failures = found.entries.filter(({ row }) => row.state === "failed").length;
  const total = `${found.more ? "the latest " : ""}${found.entries.length.toLocaleString()}`;
  fill(byId("tally"), !failed && found.entries.length > 0 && `${failures ? failures.toLocaleString() : "None"} of ${total} failed`);
  let nothing = "Commands and file changes appear here as they happen.";
  if (failed) nothing = "Nothing has failed.";
  if (chosen.has("q")) nothing = "Nothing matches.";
  fill(byId("history"), ...historyItems(found, nothing));
  fill(byId("older"), found.more && button("more", "Show older", showMore));
});
