// What every page has: the stream of updates, the bar with Stop, and the requests that wait.
import { keyOf, waiting } from "./approvals.js";
import { button, settle, toast } from "./controls.js";
import { byId, fill, h } from "./dom.js";
import { count } from "./format.js";
import { notHeard } from "./periods.js";
import { command, follow, inTime } from "./relay.js";
import { apply, requests, state } from "./state.js";

/** @import { Update } from "./wire.js" */

const title = document.title;
let drawPage = () => {};
let planned = false;

/** Draws the page again at the next frame. */
export function redraw() {
  if (planned) return;
  planned = true;
  requestAnimationFrame(() => {
    planned = false;
    drawBar();
    if (state.connection === "connecting") return;
    const pending = requests().length;
    document.title = pending ? `(${pending}) ${title}` : title;
    byId("page").hidden = state.connection === "signedout";
    byId("page").classList.toggle("stale", state.connection === "lost");
    fill(byId("waiting"), ...waiting(redraw));
    if (!byId("waiting").firstChild) byId("waiting").classList.remove("open");
    drawPage();
    settle(requests().map(keyOf).join());
  });
}

/** @param {() => void} draw fills the page's own part from state */
export function start(draw) {
  drawPage = draw;
  let first = true;
  /** @param {typeof state.connection} link */
  const become = (link) => {
    state.connection = link;
    redraw();
  };
  addEventListener("signedout", () => become("signedout"));
  follow("updates", () => ({}), {
    opened: () => (first = true),
    /** @param {Update} update */
    event(update) {
      apply(update, first);
      first = false;
      become("live");
    },
    lost: () => become("lost"),
  });
  redraw();
  setInterval(redraw, 15000); // for the times that say "ago"
  for (const box of document.querySelectorAll(".copy")) box.querySelector("button")?.addEventListener("click", () => copy(box));
}

/** @param {Element} box */
async function copy(box) {
  const code = box.querySelector("code") ?? box;
  try {
    await navigator.clipboard.writeText(code.textContent ?? "");
    toast("Copied.");
  } catch {
    getSelection()?.selectAllChildren(code);
    toast("The browser would not copy it. It is selected, for you to copy.", "bad");
  }
}

/** @returns {[tone: string, headline: string, text: string]} */
function summary() {
  if (state.connection === "connecting") return ["", "Connecting…", ""];
  if (state.connection === "signedout") return ["warn", "Signed out", "This page no longer updates."];
  if (state.connection === "lost") return ["warn", "Reconnecting…", "What you see may be out of date."];
  if (state.stopped) return ["bad", "Stopped", notHeard("stop") ? `${notHeard("stop")}.` : "Nothing new can start. Running commands carry on."];
  const online = state.devices.filter((device) => device.online);
  const running = online.flatMap((device) => device.detail?.sessions ?? []).filter(({ state }) => state !== "idle" && state !== "exited");
  if (!state.devices.length) return ["ok", "Live", "No devices yet"];
  return ["ok", "Live", `${online.length.toLocaleString()} of ${count(state.devices.length, "device")} online${running.length ? `, ${running.length} running` : ""}`];
}

function drawBar() {
  const [tone, headline, text] = summary();
  const pending = state.connection === "signedout" ? 0 : requests().length;
  byId("bar").className = `bar ${tone}`;
  let control = button("stop", "Stop", () => command("stop", { stopped: true }), {
    id: "stop", title: "Refuse all new commands, cancel waiting approvals and end periods",
  });
  if (state.stopped) control = button("primary", "Resume", () => inTime("stop", (validity) => ({ stopped: false, ...validity })), { id: "resume", "data-decides": "resume" });
  if (state.connection === "signedout") control = button("primary", "Sign in", () => location.reload());
  fill(byId("bar"), h("span.dot"), h("p", { role: "status" }, h("strong", {}, headline), " ", h("span", {}, text)),
    pending > 0 && button("count", `${pending} waiting`, showRequests, { "data-key": "count" }), control);
}

function showRequests() {
  const first = document.querySelector(".request");
  if (!(first instanceof HTMLElement)) return;
  byId("waiting").classList.toggle("open"); // for the session's page, which keeps them out of the way
  first.tabIndex = -1;
  first.focus({ preventScroll: true });
  first.scrollIntoView();
  settle("");
}
