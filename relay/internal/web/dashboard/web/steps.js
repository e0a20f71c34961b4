// What is left to set up.
import { byId } from "./dom.js";
import { count } from "./format.js";
import { state } from "./state.js";

/** Ticks the steps off, and returns how many are left. */
export function drawSteps() {
  const { devices, clients } = state;
  const paired = devices.filter((device) => device.lastSeen);
  const connected = clients.some((client) => Date.parse(client.lastUsed) > 0);
  /** @param {string[]} names @param {string} noun */
  const some = (names, noun) => (names.length === 1 ? names.join("") : count(names.length, noun));
  /** @type {[id: string, done: boolean, ifDone: string, ifNot: string][]} */
  const steps = [
    ["step-device", paired.length > 0, `Paired: ${some(paired.map((each) => each.deviceId), "machine")}.`,
      devices.length ? "A machine has its credential, but has not connected. Run holdfast device on it." : "Run this on the machine whose terminals you want to offer."],
    ["step-client", connected, `Connected: ${some(clients.map((each) => each.clientName), "client")}.`, "Tell it where this relay is."],
  ];
  for (const [id, done, ifDone, ifNot] of steps) {
    byId(id).classList.toggle("done", done);
    byId(`${id}-note`).textContent = done ? ifDone : ifNot;
  }
  const remaining = steps.filter(([, done]) => !done).length;
  byId("steps-title").textContent = ["You are all set", "One step to go", "Two steps to go"][remaining] ?? "";
  return remaining;
}
