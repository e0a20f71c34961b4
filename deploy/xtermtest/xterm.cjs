// Reads one request a line, writes its stream to a new xterm.js terminal, and
// answers with the terminal's text and cursor. See xterm.go.
const { Terminal } = require("@xterm/headless");
const { Unicode11Addon } = require("@xterm/addon-unicode11");
const readline = require("node:readline");

/** @param {{Cols: number, Rows: number, Stream: string | null}} request */
async function show({ Cols, Rows, Stream }) {
  const stream = Buffer.from(Stream ?? "", "base64");
  const terminal = new Terminal({ cols: Cols, rows: Rows, scrollback: stream.length, allowProposedApi: true, logLevel: "off" });
  terminal.loadAddon(new Unicode11Addon());
  terminal.unicode.activeVersion = "11";
  await new Promise((resolve) => terminal.write(stream, () => resolve(undefined)));

  const buffer = terminal.buffer.normal;
  let text = "";
  for (let y = 0; y < buffer.length; y++) {
    const row = buffer.getLine(y);
    text += (y > 0 && !row?.isWrapped ? "\n" : "") + row?.translateToString(true);
  }
  const shown = { Text: text.replace(/ +$/gm, "").trimEnd(), Col: Math.min(buffer.cursorX, Cols - 1), Row: buffer.cursorY };
  terminal.dispose();
  return shown;
}

(async () => {
  for await (const line of readline.createInterface({ input: process.stdin })) {
    console.log(JSON.stringify(await show(JSON.parse(line))));
  }
})();
