// A live view of one terminal. Nothing that happens here reaches the session.
import { button, confirmed, toast } from "./controls.js";
import { sessionBadge } from "./devices.js";
import { byId, fill, h } from "./dom.js";
import { joined, sentence, visible } from "./format.js";
import { start } from "./frame.js";
import { command, follow } from "./relay.js";
import { state } from "./state.js";
import { Terminal } from "./third_party/xterm/xterm.mjs";

/** @import { Frame } from "./wire.js" */

const { device: deviceId = "", session: sessionId = "" } = byId("watch").dataset;
const target = { device: deviceId, args: { sessionId } };
const screen = byId("screen");

const terminal = new Terminal({
  disableStdin: true,
  cursorInactiveStyle: "outline",
  scrollback: 5000,
  lineHeight: 1.15,
  minimumContrastRatio: 3,
  logLevel: "off",
  fontFamily: getComputedStyle(document.body).getPropertyValue("--mono"),
  theme: {
    background: "#0b1110", foreground: "#dce7e4", cursor: "#4fd1bf", selectionBackground: "#4fd1bf55",
    red: "#ff8b80", green: "#7ee2a0", yellow: "#f3cd7a", blue: "#82b8ff", magenta: "#d9a5f5", cyan: "#66d9cf",
    brightRed: "#ffaaa1", brightGreen: "#a2efbb", brightYellow: "#f9e0a6", brightBlue: "#a9ceff", brightMagenta: "#e8c4fa", brightCyan: "#97e9e2",
  },
});

// Output may not make links (8) or touch the clipboard (52), nor take the mouse from selecting text.
for (const code of [8, 52]) terminal.parser.registerOscHandler(code, () => true);
const mouseModes = [9, 1000, 1002, 1003, 1006];
terminal.parser.registerCsiHandler({ prefix: "?", final: "h" }, (modes) => modes.every((mode) => mouseModes.includes(Number(mode))));
terminal.attachCustomKeyEventHandler(() => false); // Tab and Ctrl-C are the browser's

/** Sizes the type to the session's width. Below a legible size, the screen scrolls sideways. */
function fit() {
  const cellWidth = 0.605; // of the font size, in common monospace fonts
  const margins = 44; // padding and scroll bar
  const size = Math.max(11, Math.min(15, Math.floor((screen.clientWidth - margins) / terminal.cols / cellWidth)));
  if (terminal.options.fontSize !== size) terminal.options.fontSize = size;
}

const wrap = /** @type {HTMLInputElement} */ (byId("wrap"));
const wrappedRows = 500;

/** Shows the latest rows as plain text that fits a phone. A full-screen program needs its grid. */
function drawWrapped() {
  const box = byId("wrapped");
  const rows = terminal.buffer.active;
  box.hidden = !wrap.checked || rows.type === "alternate";
  if (box.hidden) return;
  let text = "";
  for (let y = Math.max(0, rows.length - wrappedRows); y < rows.length; y++) {
    const continued = rows.getLine(y + 1)?.isWrapped;
    text += (rows.getLine(y)?.translateToString(!continued) ?? "") + (continued ? "" : "\n");
  }
  const following = box.scrollHeight - box.scrollTop - box.clientHeight < 30;
  fill(box, text.trimEnd());
  if (following) box.scrollTop = box.scrollHeight;
}

const narrow = matchMedia("(max-width: 40rem)");
narrow.onchange = () => {
  wrap.checked = narrow.matches;
  drawWrapped();
};
wrap.checked = narrow.matches;
wrap.onchange = drawWrapped;
terminal.onWriteParsed(drawWrapped);

/** @param {string} tone @param {string} text */
function say(tone, text) {
  fill(byId("watching"), h(`span.dot.${tone}`), text);
}

/** @param {Frame} frame */
function show({ cols, rows, data = "", ended, problem }) {
  if (ended) {
    stopWatching();
    return say(problem ? "bad" : "", problem ? sentence(problem) : "Ended");
  }
  if (cols && rows) {
    say("ok", "Read-only");
    // In the queue, so that it comes after what was written at the old size.
    terminal.write("\x1bc", () => {
      terminal.resize(cols, rows);
      fit();
    });
  }
  return new Promise((done) => terminal.write(Uint8Array.from(atob(data), (byte) => byte.charCodeAt(0)), () => done(undefined)));
}

async function close() {
  if (!(await confirmed("End this session?", "Its shell and every program in it are ended. Its output stays readable.", "End session"))) return;
  await command("close-session", target);
  toast("The session has ended.");
}

const stopWatching = follow("watch", () => target, { event: show, lost: () => say("warn", "Reconnecting…") });
addEventListener("resize", fit);

start(() => {
  if (!terminal.element) {
    terminal.open(screen);
    fit();
  }
  const session = state.devices.find((each) => each.deviceId === deviceId)?.detail?.sessions?.find((each) => each.sessionId === sessionId);
  byId("command").textContent = visible(session?.command ?? "");
  fill(byId("session"),
    h("div.grow", {},
      h("div.row", {}, h("h1", {}, h("a", { href: "/" }, visible(deviceId)), " / ", visible(session?.name || sessionId)), session && sessionBadge(session)),
      h("p.muted.small.clip", {}, joined(session?.profile, session?.cwd))),
    session && session.state !== "exited" && button("small.danger.close", "End session", close),
    session?.state === "secret" && h("p.notice.warn.whole", {}, "Type the password at the machine: ", h("code", {}, `secret ${visible(sessionId)}`), " in its console."));
});
