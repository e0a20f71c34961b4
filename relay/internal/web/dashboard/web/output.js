// A session's text, in an ordinary scrolling box. Only the blocks near the view are
// in the page, so its length costs nothing. The view follows the end until the owner
// scrolls back, and then holds still whatever is added above or below.
import { blockSize } from "./blocks.js";
import { byId, fill, h } from "./dom.js";

/** @import { Blocks } from "./blocks.js" */
/** @import { Block, Part } from "./session.js" */

/** How many pixels of text are kept ready above and below the view. */
const margin = 2500;
/** How long to wait after a fetch that failed, in milliseconds. */
const retryAfter = 2000;

export class OutputView {
  #box = byId("output");
  #list = byId("blocks");
  #blocks;
  /** The blocks in the page, in order. @type {{index: number, node: HTMLElement, drawn?: Block}[]} */
  #shown = [];
  /** Where following last left the box. Anything less is the owner's doing. */
  #endTop = 0;
  #touching = false;
  #fetching = false;
  /** @type {RegExp | undefined} */
  #marked;
  /** What was in the middle of the view, and how lines wrapped then. @type {{node: HTMLElement, share: number, wrapping: string} | undefined} */
  #middle;
  following = true;

  /** @param {Blocks} blocks */
  constructor(blocks) {
    this.#blocks = blocks;
    const box = this.#box;
    box.addEventListener("scroll", () => this.draw(), { passive: true });
    for (const kind of /** @type {const} */ (["touchstart", "touchend", "touchcancel"])) {
      box.addEventListener(kind, ({ touches }) => {
        this.#touching = touches.length > 0;
        this.draw();
      }, { passive: true });
    }
    new ResizeObserver(() => this.draw()).observe(box);
    byId("to-end").onclick = () => this.follow();
  }

  follow() {
    this.following = true;
    this.#endTop = 0;
    this.draw();
  }

  /** Marks the matches of a pattern, or none. @param {RegExp | undefined} pattern */
  mark(pattern) {
    this.#marked = pattern;
    for (const each of this.#shown) each.drawn = undefined;
    this.draw();
  }

  /** Where the view is, unless it is following. */
  get place() {
    const anchor = this.following ? undefined : this.#blockAt(this.#box.scrollTop);
    return anchor && { index: anchor.index, offset: this.#box.scrollTop - anchor.node.offsetTop };
  }

  /**
   * Moves the view to a block.
   * @param {number} index
   * @param {(block: HTMLElement) => number} top gives the new scroll position
   */
  async jump(index, top) {
    if (!this.#shown.some((each) => each.index === index)) {
      if (this.#blocks.lacks(index) || this.#blocks.lacks(index + 1)) await this.#blocks.fetch(index, false);
      if (!this.#blocks.get(index)) throw new Error("that output is no longer kept");
      this.#shown = [index, index + 1, index + 2].filter((each) => this.#blocks.get(each) && this.#blocks.get(Math.max(each - 1, index))).map(entry);
    }
    this.#render();
    const node = this.#shown.find((each) => each.index === index)?.node;
    if (node) this.#box.scrollTop = top(node);
    this.following = false;
    this.draw();
  }

  /** Moves the view to the command whose output begins at a cursor. @param {number} cursor */
  showCursor(cursor) {
    return this.jump(Math.floor(cursor / blockSize), (block) => {
      const parts = /** @type {HTMLElement[]} */ ([...this.#list.querySelectorAll("[data-cursor]")]);
      const found = parts.findLast((part) => part.matches(".command") && Number(part.dataset.cursor) === cursor)
        ?? parts.findLast((part) => Number(part.dataset.cursor) <= cursor) ?? block;
      return found.offsetTop - 8;
    });
  }

  /** Brings the page up to date with the blocks and the scroll position. */
  draw() {
    const { status } = this.#blocks;
    const box = this.#box;
    if (!status || !box.clientHeight) return;
    this.#keepMiddle();
    // A box that grows taller scrolls back by itself, but stays at its end.
    if (box.scrollHeight - box.scrollTop - box.clientHeight < 4) this.following ||= this.#shown.at(-1)?.index === status.last;
    else if (box.scrollTop < this.#endTop - 2) this.following = false;

    if (this.following) this.#reachEnd(status.last);
    this.#holdStill(() => this.#render());
    while (this.#extend());
    this.#trim();
    if (this.following && !this.#touching) box.scrollTop = box.scrollHeight;
    this.#endTop = this.following ? box.scrollTop : Infinity;
    this.#noteMiddle();
    byId("to-end").hidden = this.following;
    const outdated = this.#shown.find(({ index }) => this.#blocks.lacks(index));
    if (outdated) this.#fetch(outdated.index, false);
  }

  get #wrapping() {
    return `${this.#box.clientWidth} ${this.#box.matches(".unwrapped")}`;
  }

  #noteMiddle() {
    const y = this.#box.scrollTop + this.#box.clientHeight / 2;
    const node = this.#blockAt(y)?.node;
    this.#middle = node && { node, share: (y - node.offsetTop) / node.offsetHeight, wrapping: this.#wrapping };
  }

  /** Keeps the owner's place when lines wrap differently, as when the phone is turned. */
  #keepMiddle() {
    const { node, share = 0, wrapping } = this.#middle ?? {};
    if (!node?.isConnected || wrapping === this.#wrapping) return;
    this.#box.scrollTop = this.following ? this.#box.scrollHeight : node.offsetTop + share * node.offsetHeight - this.#box.clientHeight / 2;
  }

  /** Adds the blocks up to the last, or starts again there if some are missing. @param {number} last */
  #reachEnd(last) {
    let next = (this.#shown.at(-1)?.index ?? -Infinity) + 1;
    if (next < last - 2 || (next <= last && !this.#blocks.get(next))) [this.#shown, next] = [[], last];
    for (; next <= last; next++) this.#shown.push(entry(next));
  }

  /** Adds a block at an edge that the view is near, and reports whether it did. */
  #extend() {
    const box = this.#box;
    const { first = 0, last = 0 } = this.#blocks.status ?? {};
    const before = (this.#shown[0]?.index ?? 0) - 1;
    let after = (this.#shown.at(-1)?.index ?? last) + 1;
    if (!this.#blocks.get(after)) after = Math.max(after, first);
    const top = this.following ? box.scrollHeight - box.clientHeight : box.scrollTop;
    const edges = [
      { index: before, near: top < margin, add: () => this.#shown.unshift(entry(before)) },
      { index: after, near: after <= last && box.scrollHeight - top - box.clientHeight < margin, add: () => this.#shown.push(entry(after)) },
    ];
    for (const { index, near, add } of edges) {
      if (near && this.#blocks.get(index)) {
        this.#holdStill(() => (add(), this.#render()));
        return true;
      }
      if (near && this.#blocks.lacks(index)) this.#fetch(index, index === before);
    }
    return false;
  }

  /** Removes the blocks that are far from the view, unless text is being selected. */
  #trim() {
    const box = this.#box;
    const top = this.following ? box.scrollHeight - box.clientHeight : box.scrollTop;
    const reach = margin * (getSelection()?.isCollapsed === false ? 200 : 3);
    const near = this.#shown.filter(({ node }) => node.offsetTop + node.offsetHeight > top - reach && node.offsetTop < top + box.clientHeight + reach);
    if (near.length === this.#shown.length || !near[0]) return;
    this.#blocks.keepNear(near[0].index);
    this.#holdStill(() => ((this.#shown = near), this.#render()));
  }

  /** @param {number} index @param {boolean} backward */
  async #fetch(index, backward) {
    if (this.#fetching) return;
    this.#fetching = true;
    await this.#blocks.fetch(index, backward).catch(() => new Promise((resolve) => setTimeout(resolve, retryAfter)));
    this.#fetching = false;
    this.draw();
  }

  /** @param {number} y */
  #blockAt(y) {
    return this.#shown.find(({ node }) => node.isConnected && node.offsetTop + node.offsetHeight > y);
  }

  /** Makes a change, and leaves the text in view where it was. Safari would not. @param {() => unknown} change */
  #holdStill(change) {
    const node = this.#blockAt(this.#box.scrollTop)?.node;
    const [was, top] = [node?.offsetTop ?? 0, this.#box.scrollTop];
    change();
    if (node?.isConnected && node.offsetTop !== was) this.#box.scrollTop = top + node.offsetTop - was;
  }

  #render() {
    const nodes = new Set(this.#shown.map(({ node }) => /** @type {Element} */ (node)));
    for (const node of [...this.#list.children]) if (!nodes.has(node)) node.remove();
    this.#shown.forEach((each, at) => {
      const block = this.#blocks.get(each.index) ?? each.drawn;
      if (block !== each.drawn) fill(each.node, ...(block?.parts ?? []).map((part) => this.#part(part)));
      each.drawn = block;
      each.node.classList.toggle("after-gap", at > 0 && this.#shown[at - 1]?.index !== each.index - 1);
      if (this.#list.children[at] !== each.node) this.#list.insertBefore(each.node, this.#list.children[at] ?? null);
    });
    const { first = 0, dropped = false } = this.#blocks.status ?? {};
    const empty = this.#shown.every(({ drawn }) => !drawn?.parts.length);
    let above = empty ? "No output yet." : "";
    if ((this.#shown[0]?.index ?? 0) > first) above = "Loading earlier output…";
    else if (dropped) above = "Earlier output is no longer kept.";
    fill(byId("above"), above);
  }

  /** @param {Part} part */
  #part({ kind, cursor, text }) {
    const pieces = this.#marked ? text.split(this.#marked).map((piece, i) => (i % 2 ? h("mark", {}, piece) : piece)) : [text];
    return h(`pre.${kind ?? "text"}`, { "data-cursor": String(cursor) }, ...pieces);
  }
}

/** @param {number} index */
const entry = (index) => ({ index, node: h("div") });
