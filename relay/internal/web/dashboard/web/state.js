// What the page knows of the relay.
import { secondsUntil, setClock } from "./format.js";

/** @import { Call, Client, Device, Summary, Update } from "./wire.js" */

const keptCalls = 500;

export const state = {
  /** @type {"connecting" | "live" | "lost" | "signedout"} */
  connection: "connecting",
  /** True where a local token stands in for OAuth. */
  local: document.getElementById("bar")?.dataset.local === "true",
  stopped: false,
  /** @type {Device[]} online first, then by name */
  devices: [],
  /** @type {Client[]} */
  clients: [],
  /** @type {Call[]} newest first */
  calls: [],
  /** @type {Summary[]} */
  actions: [],
};

/** @type {Map<string, Device>} */
let devices = new Map();
const names = new Intl.Collator(undefined, { numeric: true });

/** @param {Update} update @param {boolean} first of its stream, which may come from a restarted relay */
export function apply(update, first) {
  setClock(update.now);
  state.stopped = update.stopped;
  state.clients = update.clients ?? [];
  state.actions = update.actions ?? (first ? [] : state.actions);

  const known = devices;
  if (update.whole) devices = new Map();
  for (const device of update.devices ?? []) {
    devices.set(device.key, { ...device, detail: device.online ? known.get(device.key)?.detail : undefined });
  }
  for (const detail of update.details ?? []) {
    const device = devices.get(detail.key);
    if (device?.online) device.detail = detail;
  }
  state.devices = [...devices.values()].sort((a, b) => Number(b.online) - Number(a.online) || names.compare(a.deviceId, b.deviceId));

  const calls = new Map([...(first ? [] : state.calls), ...(update.calls ?? [])].map((call) => [call.serial, call]));
  state.calls = [...calls.values()].sort((a, b) => b.serial - a.serial).slice(0, keptCalls);
}

/** The requests that wait for the owner, oldest first. */
export const requests = () =>
  state.devices
    .flatMap((device) => (device.detail?.gate?.requests ?? []).map((request) => ({ device, request })))
    .sort((a, b) => Date.parse(a.request.askedAt) - Date.parse(b.request.askedAt));

/** @param {Device[]} among */
export const periods = (among = state.devices) =>
  among.flatMap((device) => (device.detail?.gate?.periods ?? []).map((period) => ({ device, period })))
    .filter(({ period }) => secondsUntil(period.until) > 0);

/** @param {Device} device */
export function asks(device) {
  const policy = device.detail?.gate?.policy;
  return !!policy && [policy.default, ...Object.values(policy.profiles ?? {})].includes("ask");
}
