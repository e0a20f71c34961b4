// One session or job: its text or its screen, and the ways to step in.
import { Blocks } from "./blocks.js";
import { button, confirmed, dialog, toast } from "./controls.js";
import { sessionBadge } from "./devices.js";
import { byId, fill, h } from "./dom.js";
import { setUpFind } from "./find.js";
import { joined, sentence } from "./format.js";
import { redraw, start } from "./frame.js";
import { OutputView } from "./output.js";
import { command, follow, inTime } from "./relay.js";
import { askPassword } from "./secret.js";
import { findDevice } from "./state.js";

/** @import { Child } from "./dom.js" */
/** @import { Frame, OutputUpdate, StreamEnd } from "./session.js" */
/** @import { Device, Session } from "./wire.js" */

const { device: address = "", session: word = "" } = byId("watch").dataset;
/** It names the session by id as soon as that is known, since a name can pass to another shell. */
const target = { device: address, args: { sessionId: word } };
const blocks = new Blocks(target);
const output = new OutputView(blocks);
const toggleFind = setUpFind(target, output);

/** @type {"text" | "screen" | undefined} the owner's choice, which lasts until a full-screen program starts or ends */
let chosen;
/** @type {StreamEnd | undefined} */
let end;
let cut = false;
/** True once the view has been put where the page opens. */
let placed = false;
/** True for a device of the first release, which offers only the screen. */
let screenOnly = false;
/** @type {typeof import("./screen.js") | undefined} */
let screen;
/** @type {(() => void) | undefined} */
let stopScreen;
/** @type {(() => void) | undefined} set while the owner has the keyboard */
let giveBack;
/** @type {Session | undefined} as last listed */
let session;

const showsScreen = () => screenOnly || !!giveBack || (chosen ?? (blocks.status?.fullScreen && output.following ? "screen" : "text")) === "screen";
const sessionState = () => blocks.status?.state ?? session?.state ?? "exited";

/** A stream also ends when Holdfast restarts on its machine, and is then worth opening again. @param {StreamEnd} end */
const isFinal = ({ code }) => (code ? ["UNKNOWN_SESSION", "UNKNOWN_DEVICE", "INVALID_ARGUMENT"].includes(code) : sessionState() === "exited");

/** Opens the page where its address says, or where the owner left it. */
function goToStart() {
  placed = true;
  const cursor = new URLSearchParams(location.search).get("at");
  /** @type {typeof output.place} */
  const place = JSON.parse(sessionStorage.getItem(`place ${location.href}`) ?? "null");
  if (place) output.jump(place.index, (block) => block.offsetTop + place.offset).catch(() => {}); // the end will do
  else if (cursor && /^\d+$/.test(cursor)) output.showCursor(Number(cursor)).catch((error) => toast(sentence(error), "bad"));
}

const stopText = follow("output", () => target, {
  opened: () => blocks.restart(),
  /** @param {OutputUpdate} update */
  event(update) {
    cut = false;
    redraw();
    if (update.ended) {
      if (!isFinal(update)) return;
      stopText();
      screenOnly = update.code === "INVALID_ARGUMENT" && !!update.problem?.includes("Upgrade");
      if (!screenOnly) end = update;
      return;
    }
    const before = blocks.status;
    if (before?.fullScreen !== update.fullScreen && output.following) chosen = undefined;
    blocks.apply(update);
    target.args.sessionId = update.sessionId;
    if (!before) history.replaceState(null, "", `/watch/${address}/${encodeURIComponent(update.sessionId)}${location.search}`);
  },
  lost() {
    cut = true;
    redraw();
  },
});

document.addEventListener("visibilitychange", () => sessionStorage.setItem(`place ${location.href}`, JSON.stringify(output.place ?? null)));

/** Shows the text or the screen. Only the one in view costs anything. */
function drawView() {
  const wanted = showsScreen();
  byId("screen").hidden = !wanted;
  byId("output").classList.toggle("behind", wanted);
  byId("output").inert = wanted;
  if (wanted && !giveBack && !stopScreen) {
    const loading = import("./screen.js").then((module) => (screen = module));
    const stop = (stopScreen = follow("watch", () => target, {
      /** @param {Frame} frame */
      async event(frame) {
        if (!frame.ended) return (await loading).show(frame);
        if (!isFinal(frame)) return;
        stop();
        end ??= frame;
        redraw();
      },
      lost() {},
    }));
  } else if ((!wanted || giveBack) && stopScreen) {
    stopScreen();
    stopScreen = undefined;
  }
  output.draw();
  if (blocks.status && !placed) goToStart();
}

/** @param {boolean} focus false to give the session this screen's size, with no typing in mind */
async function takeKeyboard(focus) {
  giveBack = () => {};
  drawView();
  try {
    const keyboard = await import("./keyboard.js");
    screen = await import("./screen.js");
    giveBack = keyboard.takeKeyboard(target, { focus, wantsPassword: () => sessionState() === "secret", released });
  } catch {
    released();
    throw new Error("the keyboard could not be loaded. Reload the page");
  }
  redraw();
}

function released() {
  giveBack = undefined;
  redraw();
}

/** @param {() => Promise<string> | string} read */
async function copy(read) {
  const text = Promise.resolve(read());
  // The promise goes to the clipboard at once, while the tap still counts as permission.
  const written = navigator.clipboard.write([new ClipboardItem({ "text/plain": text.then((all) => new Blob([all], { type: "text/plain" })) })]);
  await Promise.all([text, written.catch(() => text.then(() => Promise.reject(new Error("the browser would not copy it. Select the text instead"))))]);
  toast("Copied.");
}

/** The output from a cursor on, with each command as a shell would show it. @param {number} cursor */
const textFrom = async (cursor) =>
  (await blocks.from(cursor)).reduce((all, { kind, text }) => {
    if (kind !== "command") return kind ? all : all + text;
    return `${all}${all && !all.endsWith("\n") ? "\n" : ""}$ ${text}\n`;
  }, "");

async function close() {
  if (!(await confirmed("End this session?", "Its shell and every program in it are ended. Its output stays readable.", "End session"))) return;
  await command("close-session", target);
  toast("The session has ended.");
}

/** @param {Device | undefined} device @param {boolean} live */
function more(device, live) {
  /** @param {string} classes @param {string} label @param {() => unknown} act */
  const entry = (classes, label, act) => button(classes, label, () => (box.close(), act()));
  const text = !screenOnly;
  const unwrapped = byId("output").classList.contains("unwrapped");
  const box = dialog(session?.name || target.args.sessionId,
    h("p.muted.small", {}, joined(device?.deviceId, session?.profile, session?.inside && `inside ${session.inside}`, session?.cwd)),
    h("div.menu", {},
      text && entry("copy-latest", "Copy the latest command and its output", () => copy(() => textFrom(blocks.status?.latest ?? 0))),
      text && entry("copy-all", "Copy all the output", () => copy(() => textFrom(0))),
      showsScreen() && entry("copy-screen", "Copy the screen", () => copy(() => screen?.text() ?? "")),
      text && entry("to-start", "Go to the start", () => ((chosen = "text"), drawView(), output.jump(blocks.status?.first ?? 0, () => 0))),
      text && entry("wrap", unwrapped ? "Wrap long lines" : "Do not wrap long lines", () => (byId("output").classList.toggle("unwrapped"), output.draw())),
      live && device?.detail?.gate?.remoteSecrets && entry("password", "Send a password…", () => askPassword(target, device.deviceId)),
      live && entry("danger.close", "End session", close)),
    h("div.actions.end", {}, button("", "Close", () => box.close(), { autofocus: true })));
}

/** Says why the page is not live, or what the session needs. @param {Device | undefined} device @returns {Child} */
function notice(device) {
  const home = h("a", { href: "/" }, "See your devices");
  const kept = blocks.status ? " What is shown may be out of date." : "";
  if (!device) return h("p.notice.bad", {}, "That machine is not paired with this relay, or no longer is. ", home, ".");
  if (end?.code === "UNKNOWN_SESSION") {
    return h("p.notice.bad", {}, `${device.deviceId} no longer has this session. It was forgotten, or Holdfast was stopped there. `, h("a", { href: "/activity" }, "See what ran"), ".");
  }
  if (end?.problem) return h("p.notice.bad", {}, sentence(end.problem), " ", home, ".");
  if (end) return false;
  if (!device.online) return h("p.notice.warn", {}, `${device.deviceId} is offline. This page goes on when it is back.${kept}`);
  if (cut || device.detail?.problem) return h("p.notice.warn", {}, `${device.deviceId} is not answering. Trying again…${kept}`);
  if (screenOnly) return h("p.notice", {}, `Upgrade Holdfast on ${device.deviceId} to read earlier output and to step in.`);
  if (sessionState() !== "secret") return false;
  if (!device.detail?.gate?.remoteSecrets) {
    return h("p.notice.warn", {}, "It waits for a password. Type ", h("code", {}, `secret ${target.args.sessionId}`), ` in the console on ${device.deviceId}.`);
  }
  return h("div.notice.warn.spread", {}, "It waits for a password.", button("small.primary.enter-password", "Enter it", () => askPassword(target, device.deviceId)));
}

/** @param {Device | undefined} device */
function drawTools(device) {
  const isSession = !!session;
  const live = isSession && !end && !!device?.online && sessionState() !== "exited";
  const policy = device?.detail?.gate?.policy;
  const readOnly = (policy?.profiles?.[session?.profile ?? ""] ?? policy?.default) === "read-only";
  const onScreen = showsScreen();
  /** @param {"text" | "screen"} view */
  const choose = (view) => {
    giveBack?.();
    chosen = view;
    drawView();
    redraw();
  };
  const interrupt = () => inTime("interrupt", (validity) => ({ ...target, args: { ...target.args, ...validity } }));
  fill(byId("fit"), onScreen && live && !screenOnly && !readOnly && !giveBack && button("", "Fit to this screen", () => takeKeyboard(false)));
  fill(byId("tools"),
    live && !screenOnly && button("interrupt", "Ctrl-C", interrupt),
    live && !screenOnly && !readOnly && (giveBack ? button("keyboard", "Done", () => giveBack?.(), { "aria-pressed": "true" }) : button("keyboard", "Type", () => takeKeyboard(true))),
    isSession && !screenOnly && button("view", onScreen ? "Text" : "Screen", () => choose(onScreen ? "text" : "screen")),
    blocks.status && button("find", "Find", () => (choose("text"), toggleFind()), { "aria-pressed": String(!byId("find").hidden) }),
    (blocks.status || screenOnly) && button("others", "More", () => more(device, live)));
}

/** A phone's own keyboard covers the page without resizing it. */
function fitKeyboard() {
  const covered = visualViewport && visualViewport.scale < 1.01 && visualViewport.height < innerHeight - 1;
  document.body.style.height = covered ? `${visualViewport?.height}px` : "";
  if (covered) scrollTo(0, 0);
}
visualViewport?.addEventListener("resize", fitKeyboard);
byId("tools").onmousedown = (event) => giveBack && event.preventDefault(); // keep the phone's keyboard open
document.addEventListener("close", () => giveBack && screen?.terminal.focus(), true); // a dialog had the focus

start(() => {
  const device = findDevice(address);
  const { sessionId } = target.args;
  session = device?.detail?.sessions?.find((each) => each.sessionId === sessionId || (screenOnly && each.name === sessionId)) ?? session;
  fill(byId("session"),
    h("a.back", { href: "/", "aria-label": "Devices" }),
    h("div.grow", {},
      h("h1.clip", {}, session?.name || sessionId),
      h("p.muted.small.clip", {}, joined(device?.deviceId, session?.inside && `inside ${session.inside}`, session?.cwd))),
    blocks.status && !end?.problem && sessionBadge({ ...session, state: sessionState() }));
  fill(byId("notices"), notice(device));
  drawTools(device);
  drawView();
});
