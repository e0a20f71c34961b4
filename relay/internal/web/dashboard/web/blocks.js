// The blocks of a session's text that the page has. The device sends the last two
// as they change, and any other on request.
import { command } from "./relay.js";

/** @import { Block, OutputStatus, OutputUpdate, Part, Target } from "./session.js" */

/** Block n begins near cursor n × blockSize. */
export const blockSize = 16384;
/** Blocks this far from the view are let go. */
const keptAround = 300;

export class Blocks {
  /** @type {OutputStatus | undefined} */
  status;
  /** @type {Map<number, Block>} */
  #all = new Map();
  /** Those that the stream is keeping up to date. @type {Set<number>} */
  #live = new Set();
  #target;

  /** @param {Target} target */
  constructor(target) {
    this.#target = target;
  }

  /** @param {number} index */
  get(index) {
    return this.#all.get(index);
  }

  /** Reports whether the device has a block that the page lacks, or has only as it once was. @param {number} index */
  lacks(index) {
    return !!this.status && index >= this.status.first && index < this.status.last - 1 && !this.#all.get(index)?.final;
  }

  /** A new stream knows nothing of what the last one sent. */
  restart() {
    this.#live.clear();
  }

  /** @param {OutputUpdate} update */
  apply({ blocks = [], ...status }) {
    this.status = status;
    for (const { index, final, parts, keepParts = 0, keepLines = 0 } of blocks) {
      const before = this.#all.get(index)?.parts ?? [];
      const start = keepLines ? `${before[keepParts]?.text.split("\n", keepLines).join("\n")}\n` : "";
      const changed = parts.map((part, at) => (at ? part : { ...part, text: start + part.text }));
      this.#all.set(index, { index, final, parts: [...before.slice(0, keepParts), ...changed] });
      if (final) this.#live.delete(index);
      else this.#live.add(index);
    }
  }

  /** @param {number} index @param {boolean} backward @param {number} bytes @returns {Promise<Block[]>} */
  #ask(index, backward, bytes) {
    return command("output-blocks", { ...this.#target, args: { ...this.#target.args, index, backward, bytes } });
  }

  /** Fetches a few screens of text, from a block on. @param {number} index @param {boolean} backward */
  async fetch(index, backward) {
    const fetched = await this.#ask(index, backward, 2 * blockSize);
    if (!fetched.length) throw new Error("that output is no longer kept");
    for (const block of fetched) if (!this.#live.has(block.index)) this.#all.set(block.index, block);
  }

  /** @param {number} index */
  keepNear(index) {
    for (const other of this.#all.keys()) if (Math.abs(other - index) > keptAround && !this.#live.has(other)) this.#all.delete(other);
  }

  /** All the parts that the device keeps from a cursor on. @param {number} cursor @returns {Promise<Part[]>} */
  async from(cursor) {
    const parts = [];
    const last = this.status?.last ?? 0;
    for (let index = Math.floor(cursor / blockSize); index <= last; ) {
      const fetched = await this.#ask(index, false, 16 * blockSize);
      for (const block of fetched) parts.push(...block.parts.filter((part) => part.cursor >= cursor));
      index = (fetched.at(-1)?.index ?? last) + 1;
    }
    return parts;
  }
}
