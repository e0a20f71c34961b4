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
  setClock(update.now, first);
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

/** The requests that were decided lately. */
export const outcomes = () =>
  state.devices.flatMap((device) => (device.detail?.gate?.outcomes ?? []).map((outcome) => ({ device, outcome, request: outcome.request })));

/** The relay remembers the periods of a device that is not answering. @param {Device[]} among */
export const periods = (among = state.devices) =>
  among.flatMap((device) => (device.detail?.gate?.periods ?? device.periods ?? []).map((period) => ({ device, period })))
    .filter(({ period }) => secondsUntil(period.until) > 0);

/** @param {Device} device */
export const asks = (device) => !!device.capabilities?.includes("approvals");

/** What stands for a device in requests and URLs. Unlike its name, it never passes to another machine. @param {{key: string}} device */
export const address = ({ key }) => `@${key}`;

/** @param {string} word an address or a name */
export const findDevice = (word) => state.devices.find((device) => address(device) === word || device.deviceId.toLowerCase() === word.toLowerCase());

/** @param {{key: string}} device @param {string} session an id or a name */
export const sessionPath = (device, session) => `/watch/${address(device)}/${encodeURIComponent(session)}`;

/** The present name of the client of a request or period. @param {{grant: string, client: string}} of */
export const clientName = ({ grant, client }) => state.clients.find(({ id }) => id === grant)?.clientName ?? client;
