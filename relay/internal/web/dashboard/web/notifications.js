// Turns push messages on and off for this browser, and picks their kinds.
import { button, toast } from "./controls.js";
import { byId, fill, h } from "./dom.js";
import { ago, sentence } from "./format.js";
import { redraw, start } from "./frame.js";
import { command } from "./relay.js";
import { state } from "./state.js";

/**
 * @typedef {{id: string, name: string, addedAt?: string, asker?: boolean, problem?: string}} Target
 * @typedef {{publicKey: string, kinds: Record<string, boolean>, targets: Target[]}} Status
 */

/** @type {[kind: string, label: string, note: string][]} */
const kinds = [
  ["approval", "An approval waits", "On machines that ask first"],
  ["question", "A question or password waits", "For 30 seconds, with no client attending"],
  ["finished", "A long command ends", "After more than a minute, with no client waiting"],
  ["client", "A new client is let in", "So that you notice one that is not yours"],
];

const canPush = "serviceWorker" in navigator && "PushManager" in window && "Notification" in window;
/** @type {Status | undefined} */
let status;
let connection = state.connection;

async function ownSubscription() {
  return canPush ? (await navigator.serviceWorker.getRegistration())?.pushManager.getSubscription() : undefined;
}

/** Makes a change, if there is one, and shows how things then stand. @param {object} change */
async function send(change = {}) {
  try {
    status = await command("notifications", { endpoint: (await ownSubscription())?.endpoint, ...change });
  } finally {
    redraw();
  }
}

/** @param {unknown} error */
const report = (error) => toast(sentence(error), "bad");

function browserName() {
  /** @param {Record<string, string>} names by what the user agent has; the first that fits counts */
  const find = (names) => Object.entries(names).find(([mark]) => navigator.userAgent.includes(mark))?.[1];
  const browser = find({ "Edg": "Edge", "Firefox": "Firefox", "Chrome": "Chrome", "AppleWebKit": "Safari" }) ?? "A browser";
  const system = find({ iPhone: "iPhone", iPad: "iPad", Android: "Android", Windows: "Windows", Mac: "macOS", Linux: "Linux" });
  return system ? `${browser} on ${system}` : browser;
}

async function turnOn() {
  // Safari asks only if this is the first thing that the tap does.
  if ((await Notification.requestPermission()) !== "granted") return redraw();
  await navigator.serviceWorker.register("/service-worker.js");
  const { pushManager } = await navigator.serviceWorker.ready;
  await (await pushManager.getSubscription())?.unsubscribe(); // it may be for another key
  const subscription = await pushManager.subscribe({ userVisibleOnly: true, applicationServerKey: status?.publicKey })
    .catch((error) => Promise.reject(new Error(`this browser could not reach its push service (${error.message}). Check that its settings allow push messages`)));
  await send({ add: subscription, name: browserName() });
}

/** @param {Target} target */
async function remove({ id, asker }) {
  await send({ remove: id });
  if (asker) await (await ownSubscription())?.unsubscribe();
}

async function test() {
  await send({ test: true });
  if (status?.targets.some((target) => target.problem)) throw new Error("not all were delivered. The list says why");
  toast("Sent.");
}

/** @param {Status} status */
function thisBrowser({ targets }) {
  const own = targets.find((target) => target.asker);
  /** @param {string} title @param {string} text */
  const say = (title, text) => [h("h2", {}, title), h("p.muted.small", {}, text)];
  if (!canPush) return say("This browser cannot be notified yet", "On an iPhone or iPad, tap Share and then Add to Home Screen. Open Holdfast from there, and come back to this page.");
  if (Notification.permission === "denied") return say("This browser blocks notifications", "Allow them for this site in the browser’s settings, and reload this page.");
  if (own) return [...say("On in this browser", "They arrive even when the dashboard is closed."), button("off", "Turn off", () => remove(own))];
  return [...say("Off in this browser", "Be told when you are needed, even when the dashboard is closed."), button("primary.on", "Turn on", turnOn)];
}

/** @param {[kind: string, label: string, note: string]} kind */
function kindRow([kind, label, note]) {
  const on = !!status?.kinds[kind];
  // The switch moves when the relay has confirmed it.
  /** @param {Event} event */
  function onclick(event) {
    event.preventDefault();
    send({ kind, on: !on }).catch(report);
  }
  return h("li", { "data-key": kind }, h("label", {},
    h("span.grow", {}, label, h("small", {}, note)),
    h("input.switch", { type: "checkbox", role: "switch", name: kind, onclick })));
}

/** @param {Target} target */
function targetRow(target) {
  return h("li.target", { "data-key": target.id },
    h("div.grow", {},
      h("p", {}, h("strong", {}, target.name)),
      h("p.muted.small", {}, target.addedAt ? `${target.asker ? "This browser, added" : "Added"} ${ago(target.addedAt)}` : "Set by HOLDFAST_NOTIFY_URL"),
      target.problem && h("p.small.undelivered", {}, `Not delivered: ${target.problem}.`)),
    target.addedAt && button("small.remove", "Remove", () => remove(target)));
}

start(() => {
  if (state.connection === "live" && connection !== "live") send().catch(report);
  connection = state.connection;
  if (!status) return fill(byId("here"), h("p.muted", {}, "Loading…"));
  fill(byId("here"), ...thisBrowser(status));
  fill(byId("kinds"), ...kinds.map(kindRow));
  for (const box of byId("kinds").querySelectorAll("input")) box.checked = !!status.kinds[box.name];
  fill(byId("targets"), ...status.targets.map(targetRow), !status.targets.length && h("li.empty", {}, "Nowhere yet."));
  byId("webhook-advice").hidden = status.targets.some((target) => !target.addedAt);
  fill(byId("test"), status.targets.length > 0 && button("small", "Send a test", test));
});
