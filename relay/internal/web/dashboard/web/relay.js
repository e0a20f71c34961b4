// Requests to the relay.

/** A stream is dead after this many milliseconds without an event or a heartbeat. */
const silenceLimit = 50000;

/** @param {string} name @param {object} body @param {AbortSignal} signal */
async function post(name, body, signal) {
  const token = document.querySelector("meta[name=csrf-token]")?.getAttribute("content") ?? "";
  const response = await fetch(`/api/${name}`, { method: "POST", headers: { "X-CSRF-Token": token }, body: JSON.stringify(body), signal })
    .catch(() => Promise.reject(new Error("the relay did not answer, so this may not have taken effect")));
  if (response.status === 401 || response.status === 403) dispatchEvent(new Event("signedout"));
  if (response.ok) return response;
  const answer = await response.json().catch(() => ({}));
  throw new Error(answer.problem ?? `the relay answered ${response.status}. Reload the page and try again`);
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
