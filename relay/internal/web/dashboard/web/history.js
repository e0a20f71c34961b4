// Reads the devices' audit logs, page by page, and merges them by time.
import { redraw } from "./frame.js";
import { command } from "./relay.js";
import { address, state } from "./state.js";

/** @import { Page, Row } from "./history-wire.js" */
/** @import { Device } from "./wire.js" */

/** A browser has six connections to a host, and Stop must always find one. */
const maxRequests = 3;
/** How many devices are read when none is chosen. */
export const maxDevices = 24;
/** In milliseconds: the least time between two looks at a log, the wait after a failure, and when a device counts as slow. */
const pace = 300, retryDelay = 5000, slowAfter = 2000;
/** Rows that arrive while the page is open push out the oldest beyond this many. */
const maxRows = 1000;

let requests = 0;

/** @param {Row} row */
const began = (row) => Date.parse(row.startedAt);

/** What the page has read of one device's log. */
class Log {
  /** @type {Map<string, Row>} */
  rows = new Map();
  newest = 0;
  next = 0;
  /** Every row that began after this time has been read. */
  reached = Infinity;
  problem = "";
  /** When the request under way was sent, or 0. */
  askedAt = 0;
  restUntil = 0;
  /** @type {unknown[]} what the device had said when it was last asked */
  seen = [];
  /** Its connection when the rows were read. After another, running rows may have been lost. */
  connection = "";

  get slow() {
    return this.askedAt > 0 && performance.now() - this.askedAt >= slowAfter;
  }

  /** @param {Page} page @param {{before?: number, after?: number}} range */
  take(page, { before, after }) {
    const afresh = !before && (!after || page.next);
    if (afresh) this.rows.clear();
    if (afresh || before) {
      this.next = page.next ?? 0;
      this.reached = page.reached ? Date.parse(page.reached) : -Infinity;
    }
    if (!before) this.newest = page.newest ?? after ?? 0;
    for (const row of page.rows ?? []) {
      if (row.stage > (this.rows.get(row.id)?.stage ?? -1)) this.rows.set(row.id, row);
    }
  }
}

/** The rows that match one query. */
export class History {
  /** @type {Map<string, Log>} by device key */
  #logs = new Map();
  #query;

  /** @param {{search?: string, failed?: boolean}} query @param {number} wanted how many rows to show */
  constructor(query, wanted) {
    this.#query = query;
    this.wanted = wanted;
  }

  /**
   * Returns what is known, and asks for what is missing or has changed.
   * @param {Device[]} devices
   */
  read(devices) {
    /** @param {Device} device */
    const inUse = (device) => Number(!!device.detail?.sessions?.length);
    const online = devices.filter((device) => device.online).sort((a, b) => inUse(b) - inUse(a));
    const sources = online.slice(0, maxDevices).map((device) => ({ device, log: this.#logOf(device) }));
    // Rows are shown only as far back as every log has been read. One that is slow or failing holds up no other.
    const waitedFor = sources.filter(({ log }) => !log.problem && !log.slow);
    const reached = Math.max(...waitedFor.map(({ log }) => log.reached));
    const entries = sources
      .flatMap(({ device, log }) => [...log.rows.values()].map((row) => ({ device, row })))
      .filter(({ row }) => began(row) >= reached)
      .sort((a, b) => began(b.row) - began(a.row));
    const short = entries.length < this.wanted;
    for (const { device, log } of sources) this.#ask(device, log, short && log.reached >= reached);
    return {
      entries: entries.slice(0, this.wanted),
      loading: short && reached > -Infinity,
      more: entries.length > this.wanted || (!short && reached > -Infinity),
      offline: devices.filter((device) => !device.online && device.lastSeen),
      troubled: sources.filter(({ log }) => log.problem || log.slow).map(({ device, log }) => ({ device, problem: log.problem })),
      leftOut: online.length - sources.length,
    };
  }

  /** @param {Device} device */
  #logOf({ key }) {
    const log = this.#logs.get(key) ?? new Log();
    this.#logs.set(key, log);
    return log;
  }

  /** @param {Device} device @param {Log} log @param {boolean} older rows are needed */
  async #ask(device, log, older) {
    if (log.askedAt || requests >= maxRequests || state.connection !== "live") return;
    const connection = device.history?.[0]?.at ?? "";
    const said = [connection, device.detail, state.calls.find((call) => call.device === device.deviceId && call.answered)?.serial];
    const unfinished = [...log.rows.values()].some((row) => row.state === "running" || row.state === "waiting");
    const rested = performance.now() - log.restUntil;
    const changed = said.some((each, i) => each !== log.seen[i]) || !!log.problem || (unfinished && rested > retryDelay);
    /** @type {{before?: number, after?: number}} */
    let range;
    if (changed && rested >= 0) range = connection === log.connection && log.rows.size < Math.max(maxRows, 2 * this.wanted) ? { after: log.newest } : {};
    else if (older && log.next && !log.problem) range = { before: log.next };
    else return;

    requests++;
    log.askedAt = performance.now();
    const slowness = setTimeout(redraw, slowAfter + 50);
    try {
      log.take(await command("history", { device: address(device), args: { ...this.#query, ...range, limit: this.wanted + 2 } }), range);
      log.problem = "";
      if (!range.before) Object.assign(log, { seen: said, connection });
    } catch (error) {
      log.problem = error instanceof Error ? error.message : String(error);
    }
    clearTimeout(slowness);
    requests--;
    log.askedAt = 0;
    const rest = log.problem ? retryDelay : pace;
    log.restUntil = performance.now() + rest;
    setTimeout(redraw, rest + 50);
    redraw();
  }
}
