// The owner's keyboard in a session. If any keystroke may have been lost, the keyboard
// is given back: the rest of a command, without its middle, could do anything.
import { toast } from "./controls.js";
import { byId, fill, h } from "./dom.js";
import { sentence } from "./format.js";
import { follow, inTime } from "./relay.js";
import { sizeToFill, show, terminal } from "./screen.js";

/** @import { Frame, Target } from "./session.js" */

/** Even if JSON escapes every one, so many characters fit in a request. */
const batchSize = 500;
/** How long the box must keep its size before the session takes it, in milliseconds. */
const resizeDelay = 250;

/**
 * Takes the keyboard.
 * @param {Target} target
 * @param {{focus: boolean, wantsPassword: () => boolean, released: () => void}} on focus brings up a phone's own keyboard
 * @returns {() => void} gives it back
 */
export function takeKeyboard(target, on) {
  const held = { ...target.args, holder: crypto.getRandomValues(new Uint32Array(4)).join("-") };
  const over = new AbortController();
  let [ready, sending, ctrl] = [false, false, false];
  /** @type {string[]} characters that wait their turn */
  let unsent = [];
  /** @type {{cols: number, rows: number} | undefined} */
  let newSize;
  let resizeTimer = 0;

  /** @param {unknown} [why] */
  function release(why) {
    if (over.signal.aborted) return;
    over.abort();
    stopWatching();
    typing.dispose();
    resizes.disconnect();
    terminal.options.disableStdin = true;
    terminal.blur();
    byId("keys").hidden = true;
    byId("keys").classList.remove("ready");
    if (why) toast(`The keyboard was given back. ${sentence(why)}`, "bad");
    on.released();
  }

  /** One request at a time, which keeps the keys in order. */
  async function send() {
    if (!ready || sending) return;
    sending = true;
    while ((unsent.length || newSize) && !over.signal.aborted) {
      const args = { ...held, ...newSize, data: unsent.splice(0, batchSize).join("") };
      newSize = undefined;
      await inTime("type", (validity) => ({ device: target.device, args: { ...args, ...validity } })).catch(release);
    }
    sending = false;
  }

  /** @param {string} data */
  function type(data) {
    if (ctrl && /^[ -~]$/.test(data)) data = String.fromCharCode(data.toUpperCase().charCodeAt(0) & 0x1f);
    setCtrl(false);
    if (on.wantsPassword() && !["\x03", "\x04", "\r"].includes(data)) return toast("It waits for a password, which is not sent as keystrokes.", "bad");
    unsent = unsent.concat([...data]);
    send();
  }

  /** @param {boolean} down */
  function setCtrl(down) {
    ctrl = down;
    byId("keys").querySelector("[data-key=Ctrl]")?.setAttribute("aria-pressed", String(down));
  }

  /** @param {string} letter */
  const arrow = (letter) => type(`\x1b${ctrl ? "[1;5" : terminal.modes.applicationCursorKeysMode ? "O" : "["}${letter}`);
  /** @type {[label: string, name: string, press: () => void][]} */
  const keys = [
    ["Esc", "Escape", () => type("\x1b")], ["Tab", "Tab", () => type("\t")], ["Ctrl", "Ctrl", () => setCtrl(!ctrl)],
    ["←", "Left", () => arrow("D")], ["↓", "Down", () => arrow("B")], ["↑", "Up", () => arrow("A")], ["→", "Right", () => arrow("C")],
    ["⏎", "Enter", () => type("\r")],
  ];
  fill(byId("keys"), ...keys.map(([label, name, onclick]) => h("button", { type: "button", "data-key": name, "aria-label": name, onclick }, label)));
  byId("keys").hidden = false;
  byId("toasts").replaceChildren(); // of an earlier time that it was given back
  byId("keys").onmousedown = (event) => event.preventDefault(); // or the phone's own keyboard would close

  terminal.options.disableStdin = false;
  if (on.focus) terminal.focus();
  const typing = terminal.onData(type);
  let size = sizeToFill(on.focus);
  const resizes = new ResizeObserver(() => {
    clearTimeout(resizeTimer);
    resizeTimer = setTimeout(() => {
      const wanted = sizeToFill(on.focus);
      if (wanted.cols !== size.cols || wanted.rows !== size.rows) newSize = size = wanted;
      send();
    }, resizeDelay);
  });
  resizes.observe(byId("screen"));
  document.addEventListener("visibilitychange", () => release(), { signal: over.signal });
  const stopWatching = follow("keyboard", () => ({ device: target.device, args: { ...held, ...size } }), {
    /** @param {Frame} frame */
    event(frame) {
      if (frame.ended) return release(frame.problem);
      ready = true;
      byId("keys").classList.add("ready");
      send();
      return show(frame);
    },
    lost: () => release("the connection to the machine was lost"),
  });
  return () => release();
}
