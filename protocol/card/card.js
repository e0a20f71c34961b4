// The card keeps nothing: whenever it opens, it asks the device how the request
// stands. Everything that it is told goes into the page as text.

/** @typedef {"waiting" | "approved" | "denied" | "expired" | "cancelled"} State */
/**
 * @typedef {object} HeldRequest
 * @property {string} id
 * @property {string} device
 * @property {string} client
 * @property {string} action
 * @property {string} [session]
 * @property {string} [profile]
 * @property {{name: string, value: string}[]} [facts]
 * @property {string} text
 * @property {number} [omitted]
 * @property {string} expiresAt
 */
/** @typedef {{state: State, request: HeldRequest, note?: string, result?: string, now?: string, until?: string, nonce?: string, dashboard?: string}} Card */
/** @typedef {{status?: string, result?: {exitCode?: number}}} Receipt */

/** @type {Record<string, [label: string, tone: string]>} by a request's state or result, or a receipt's status */
const badges = {
  waiting: ["Waiting", "warn"],
  approved: ["Approved", "ok"],
  denied: ["Denied", "bad"],
  expired: ["Expired", ""],
  cancelled: ["Cancelled", ""],
  ran: ["Ran", "ok"],
  started: ["Started", "ok"],
  done: ["Ran", "ok"],
  failed: ["Failed", "bad"],
  not_executed: ["Did not run", ""],
  unknown_outcome: ["Outcome unknown", "warn"],
};

/** @type {Record<string, string>} */
const titles = {
  terminal_run: "Run this command?",
  terminal_input: "Type this?",
  terminal_open: "Open this terminal?",
  terminal_resize: "Resize this terminal?",
  terminal_forget: "Forget this terminal?",
  file_edit: "Make these edits?",
  file_transfer: "Transfer this file?",
};

const host = new Host();
let operationId = "";
/** @type {Card | undefined} */
let shown;
let deciding = false;
/** The device's clock less this one's, in milliseconds. Each reading is behind by its time on the way, so the highest is kept. */
let skew = -Infinity;

/** @param {string} id */
const element = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/**
 * Shows text in an element, or hides it if there is none.
 * @param {string} id
 * @param {string} [text]
 */
function put(id, text = "") {
  Object.assign(element(id), { textContent: text, hidden: !text });
}

/**
 * @param {string} tag
 * @param {...(string | Node)} children
 */
function make(tag, ...children) {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}

/** @param {string} state */
function showBadge(state) {
  const [textContent, className] = badges[state] ?? ["Unavailable", ""];
  Object.assign(element("badge"), { textContent, className });
}

/** @param {string} time */
function clock(time) {
  const at = new Date(time);
  const today = at.toDateString() === new Date().toDateString();
  return at.toLocaleString([], today ? { timeStyle: "short" } : { dateStyle: "medium", timeStyle: "short" });
}

/**
 * A line that the stylesheet numbers, so that one that wraps does not look like two.
 * It marks spaces at its end, and each hidden character, which the device writes as ‹name›.
 * @param {string} line
 */
function numbered(line) {
  const pieces = line.split(/(‹[^›]*›|(?<! ) +$)/);
  // Past a point, marking them would only stall the page.
  return make("span", ...(pieces.length > 2000 ? [line] : pieces.map((piece, i) => (i % 2 ? make("mark", piece) : piece))), "\n");
}

/** @param {HeldRequest} request */
function showRequest(request) {
  const { client, device, session, profile, action, text, omitted } = request;
  put("title", titles[action] ?? `Allow ${action}?`);
  const facts = {
    Client: client, Device: device, Shell: profile, Session: session === profile ? "" : session,
    ...Object.fromEntries((request.facts ?? []).map(({ name, value }) => [name, value])),
  };
  element("facts").replaceChildren(
    ...Object.entries(facts).flatMap(([name, value]) => (value ? [make("div", make("dt", name), make("dd", value))] : [])),
  );
  element("text").replaceChildren();
  for (const line of `${text}${omitted ? `… (${omitted} more bytes)` : ""}`.split("\n")) element("text").append(numbered(line));
  element("facts").hidden = element("text").hidden = false;
}

/** Says so when the box hides part of the text, since some systems draw no scroll bar. */
function showSize() {
  const box = element("text");
  const text = shown?.state === "waiting" && box.scrollHeight > box.clientHeight + 1 ? shown.request.text : "";
  const lines = text.split("\n").length;
  put("size", text && `This goes on: ${lines > 1 ? `${lines.toLocaleString()} lines, ` : ""}${text.length.toLocaleString()} characters. Scroll to read it all.`);
}

/** @param {Card} card */
function noteOf({ state, request, note, until, nonce, dashboard }) {
  if (state !== "waiting") {
    return [note, until && `This client is allowed until ${clock(until)}.`].filter(Boolean).join(" ");
  }
  const expiry = `Nothing runs unless you approve by ${clock(request.expiresAt)}.`;
  return nonce ? expiry : `${expiry} This chat cannot decide it: ${dashboard ? `use the dashboard at ${dashboard}, or ` : ""}type "approve ${request.id}" in the Holdfast console.`;
}

/** @param {Card} card */
function show(card) {
  // An answer that was under way when the owner decided is out of date.
  if (shown && shown.state !== "waiting" && card.state === "waiting") return;
  if (card.now) skew = Math.max(skew, Date.parse(card.now) - Date.now());
  if (!shown) showRequest(card.request);
  // Only the first answer has the whole text.
  shown = { ...card, request: shown?.request ?? card.request };
  showBadge(card.result ?? card.state);
  showSize();
  put("note", noteOf(card));
  element("choices").hidden = !card.nonce;
  element("dashboard").hidden = card.state !== "waiting" || Boolean(card.nonce) || !card.dashboard;
}

/**
 * @param {string} tool
 * @param {object} args
 * @returns {Promise<Card>}
 */
async function fetchCard(tool, args) {
  const result = await host.call(tool, { operationId, ...args });
  const card = /** @type {Card | undefined} */ (result._meta?.["holdfast/card"]);
  if (!card) throw new Error(result.structuredContent?.error?.message ?? "The device gave no answer.");
  return { ...card, dashboard: /** @type {string | undefined} */ (result._meta?.["holdfast/dashboard"]) };
}

/** @param {unknown} error */
function showProblem(error) {
  const text = error instanceof Error ? error.message : String(error);
  put("problem", text.charAt(0).toUpperCase() + text.slice(1));
}

/** Shows the receipt of a request that the device has forgotten, and reports whether there is a final one. */
async function showReceipt() {
  /** @type {ToolResult<Receipt>} */
  const result = await host.call("terminal_result", { operationId, waitMs: 0 });
  const { status = "", error, result: view } = result.structuredContent ?? {};
  if (!(status in badges)) return false;
  showBadge(status);
  const sentence = error?.message.split(". ")[0] ?? (view?.exitCode === undefined ? "this operation has ended" : `it ran: exit ${view.exitCode}`);
  put("note", `${sentence.charAt(0).toUpperCase()}${sentence.slice(1).replace(/\.$/, "")}.`);
  element("choices").hidden = element("dashboard").hidden = true;
  return true;
}

/** Follows the request, wherever it is decided, until there is nothing more to learn. */
async function follow() {
  element("retry").hidden = true;
  put("problem");
  try {
    show(await fetchCard("approval_view", {}));
    while (!host.closed && (shown?.state === "waiting" || shown?.result === "approved")) {
      show(await fetchCard("approval_view", { wait: true }));
    }
  } catch (error) {
    if (await showReceipt().catch(() => false)) return;
    if (!shown) showBadge("");
    showProblem(error);
    element("retry").hidden = false;
  }
}

/**
 * @param {"approve" | "deny"} decision
 * @param {number} seconds
 */
async function decide(decision, seconds = 0) {
  if (deciding || !shown?.nonce) return;
  setDeciding(true);
  put("problem");
  try {
    // With madeAt, an approval that the chat holds up for over 30 seconds does nothing.
    const card = await fetchCard("approval_decide", { nonce: shown.nonce, decision, seconds, ...(Number.isFinite(skew) && { madeAt: Date.now() + skew }) });
    show(card);
    if (card.state !== (decision === "approve" ? "approved" : "denied")) return;
    host.say(decision === "approve" ? `I approved operation ${operationId}. Get its result and go on.` : `I denied operation ${operationId}.`);
  } catch (error) {
    showProblem(error);
  } finally {
    setDeciding(false);
  }
}

/** @param {boolean} busy */
function setDeciding(busy) {
  deciding = busy;
  element("choices").querySelectorAll("button").forEach((button) => (button.disabled = busy));
}

element("approve").onclick = () => decide("approve");
element("deny").onclick = () => decide("deny");
element("allow").onclick = () => decide("approve", Number(/** @type {HTMLSelectElement} */ (element("period")).value));
element("dashboard").onclick = () => host.open(shown?.dashboard ?? "").catch(showProblem);
element("retry").onclick = follow;
new ResizeObserver(showSize).observe(element("text"));

host.connect((id) => {
  if (operationId) return;
  operationId = id;
  follow();
}).catch(showProblem);
