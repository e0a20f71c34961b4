// A session's screen as a terminal shows it, for full-screen programs and for typing.
// This module is loaded only when it is needed, since xterm.js is large.
import { byId } from "./dom.js";
import { Terminal } from "./third_party/xterm/xterm.mjs";

/** @import { Frame } from "./session.js" */

/** Font sizes in pixels. Below the smallest the picture is scaled, since browsers may refuse smaller type. */
const [smallestFont, typingFont, largestFont] = [9, 12, 15];
const lineHeight = 1.15;

const box = byId("screen");
const grid = byId("grid");
const fontFamily = getComputedStyle(document.body).getPropertyValue("--mono");

export const terminal = new Terminal({
  disableStdin: true,
  cursorInactiveStyle: "outline",
  scrollback: 1000,
  lineHeight,
  minimumContrastRatio: 3,
  logLevel: "off",
  fontFamily,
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
// Tab and Ctrl-C are the browser's, unless the owner has the keyboard.
terminal.attachCustomKeyEventHandler(() => !terminal.options.disableStdin);

/** A cell's width and height, for a font size of one pixel. */
const cell = (() => {
  const context = document.createElement("canvas").getContext("2d");
  if (context) context.font = `100px ${fontFamily}`;
  const { width = 60, fontBoundingBoxAscent = 95, fontBoundingBoxDescent = 25 } = context?.measureText("W") ?? {};
  return { width: width / 100, height: ((fontBoundingBoxAscent + fontBoundingBoxDescent) / 100) * lineHeight };
})();

/**
 * The size that fills the box.
 * @param {boolean} forTyping asks for type that is easy to read. Otherwise there are
 * at least 80 columns, without which top leaves out its last ones.
 */
export function sizeToFill(forTyping) {
  const easy = box.clientWidth < 640 ? typingFont : largestFont - 1;
  const font = forTyping ? easy : Math.min(easy, box.clientWidth / 80.5 / cell.width);
  return { cols: Math.max(20, Math.floor(box.clientWidth / (font * cell.width))), rows: Math.max(5, Math.floor(box.clientHeight / (font * cell.height))) };
}

/** The most columns that have held text since the last repaint. top uses about half of a usual session's. */
let usedCols = 0;

/** Sizes the type so that all the text on the screen is in view. */
function fit() {
  if (!box.clientWidth) return;
  const rows = terminal.buffer.active;
  for (let y = 0; y < terminal.rows; y++) {
    const line = rows.getLine(rows.baseY + y);
    let x = terminal.cols;
    while (x > usedCols && !line?.getCell(x - 1)?.getChars().trim()) x--;
    usedCols = x;
  }
  const cols = terminal.options.disableStdin ? Math.min(terminal.cols, Math.max(usedCols + 1, 40)) : terminal.cols;
  const ideal = Math.min(box.clientWidth / cols / cell.width, box.clientHeight / terminal.rows / cell.height);
  const font = Math.max(smallestFont, Math.min(largestFont, Math.floor(ideal)));
  if (terminal.options.fontSize !== font) terminal.options.fontSize = font;
  // Cells are rounded to whole pixels, so the scale comes from what was drawn.
  const drawn = /** @type {HTMLElement} */ (grid.querySelector(".xterm-screen"));
  grid.style.scale = String(Math.min(1, box.clientWidth / ((drawn.offsetWidth * cols) / terminal.cols), box.clientHeight / drawn.offsetHeight));
}

/** Draws a frame, and resolves when that is done. @param {Frame} frame */
export function show({ cols, rows, data = "" }) {
  if (cols && rows) {
    // In the queue, so that it comes after what was written at the old size.
    terminal.write("\x1bc", () => {
      usedCols = 0;
      terminal.resize(cols, rows);
    });
  }
  return new Promise((done) => terminal.write(Uint8Array.from(atob(data), (byte) => byte.charCodeAt(0)), () => done(undefined)));
}

/** The selection, or else all the text on the screen. */
export function text() {
  const rows = terminal.buffer.active;
  return terminal.getSelection() || Array.from({ length: terminal.rows }, (_, y) => rows.getLine(rows.baseY + y)?.translateToString(true)).join("\n").trimEnd();
}

terminal.open(grid);
terminal.onRender(fit);
new ResizeObserver(fit).observe(box);
