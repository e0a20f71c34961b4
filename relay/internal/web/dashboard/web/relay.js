// Requests to the relay.
import { relayTime, setClock } from "./format.js";
import { address } from "./state.js";

/** How long a decision may take to reach its device, in milliseconds. */
const decisionLife = 8000;

/** A request that got no answer from the relay, and so may still be on its way. */
class Unanswered extends Error {}

/** A stream is dead after this many milliseconds without an event or a heartbeat. */
const silenceLimit = 50000;

/** @param {string} name @param {object} body @param {AbortSignal} signal */
async function post(name, body, signal) {
  const token = document.querySelector("meta[name=csrf-token]")?.getAttribute("content") ?? "";
  const response = await fetch(`/api/${name}`, { method: "POST", headers: { "X-CSRF-Token": token }, body: JSON.stringify(body), signal })
    .catch(() => Promise.reject(new Unanswered("the relay did not answer, so this may not have taken effect")));
  if (response.status === 401 || response.status === 403) dispatchEvent(new Event("signedout"));
  if (response.ok) return response;
  const answer = await response.json().catch(() => ({}));
  if (answer.now) setClock(answer.now, true);
  throw answer.problem ? new Error(answer.problem) : new Unanswered(`the relay answered ${response.status}. Reload the page and try again`);
}

/**
 * @template T
 * @param {string} name @param {object} body
 * @returns {Promise<T>}
 */
export async function command(name, body) {
  return (await post(name, body, AbortSignal.timeout(20000))).json();
}

/**
 * Sends something that must not take effect late. It carries a deadline, and a lack
 * of answer is not reported until that has passed.
 * @template T
 * @param {string} name @param {(validity: {madeAt: Date, deadline: Date}) => object} body
 * @returns {Promise<T>}
 */
export async function inTime(name, body) {
  const now = relayTime();
  const expired = new Promise((resolve) => setTimeout(resolve, decisionLife));
  try {
    const validity = { madeAt: new Date(now), deadline: new Date(now + decisionLife) };
    return await (await post(name, body(validity), AbortSignal.timeout(decisionLife + 3000))).json();
  } catch (error) {
    if (!(error instanceof Unanswered)) throw error;
    await expired;
    throw new Error("the relay did not confirm this in time. It cannot take effect any more, but may have done so just before");
  }
}

/**
 * Sends a decision to a device.
 * @template T
 * @param {string} name @param {{key: string}} device @param {object} args
 * @returns {Promise<T>}
 */
export const decide = (name, device, args) => inTime(name, (validity) => ({ device: address(device), args: { ...args, ...validity } }));

/**
 * Reads server-sent events until the stream ends. It takes the next only when
 * the last has been handled, so a slow page never piles them up.
 * @template T
 * @param {Response} response @param {(event: T) => unknown} handle @param {() => void} alive
 */
async function read(response, handle, alive) {
  const reader = response.body?.pipeThrough(new TextDecoderStream()).getReader();
  for (let rest = "", chunk; (chunk = (await reader?.read())?.value) !== undefined; ) {
    alive();
    const events = (rest + chunk).split("\n\n");
    rest = events.pop() ?? "";
    await Promise.all(events.filter((event) => event.startsWith("data: ")).map((event) => handle(JSON.parse(event.slice(6)))));
  }
}

/**
 * Keeps a stream open while the tab is in view. A hidden tab lets go, since a
 * browser allows only six connections to a host and Stop must always find one.
 * @template T
 * @param {string} name
 * @param {() => object} body
 * @param {{opened?: () => void, event: (event: T) => unknown, lost: () => void}} on
 * @returns {() => void} ends it for good
 */
export function follow(name, body, on) {
  let attempt = new AbortController();
  let ended = false;
  let failures = 0;
  let timer = 0;

  async function connect() {
    attempt.abort();
    clearTimeout(timer);
    if (ended || document.hidden) return;
    const mine = (attempt = new AbortController());
    const alive = () => {
      clearTimeout(timer);
      timer = setTimeout(() => mine.abort(), silenceLimit);
    };
    try {
      alive();
      const response = await post(name, body(), mine.signal);
      failures = 0;
      on.opened?.();
      await read(response, on.event, alive);
    } catch {
      // Whatever cut it, the remedy is to connect again.
    }
    if (mine !== attempt || ended || document.hidden) return;
    on.lost();
    clearTimeout(timer);
    timer = setTimeout(connect, Math.min(1000 * ++failures, 5000));
  }

  function end() {
    ended = true;
    attempt.abort();
  }
  document.addEventListener("visibilitychange", connect);
  addEventListener("signedout", end);
  connect();
  return end;
}
