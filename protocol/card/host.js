"use strict";
// The MCP Apps protocol: JSON-RPC with the page that frames the card.

/**
 * @template Data
 * @typedef {object} ToolResult
 * @property {boolean} [isError]
 * @property {Data & {error?: {code: string, message: string}}} [structuredContent]
 * @property {Record<string, unknown>} [_meta]
 */
/** @typedef {{theme?: string}} HostContext */
/** @typedef {{hostContext?: HostContext, hostCapabilities?: {message?: object}}} Welcome */
/**
 * @typedef {object} Message
 * @property {string} [jsonrpc]
 * @property {number | string} [id]
 * @property {string} [method]
 * @property {HostContext & {arguments?: {operationId?: string}} & ToolResult<{operationId?: string}>} [params]
 * @property {unknown} [result]
 * @property {{code: number, message: string}} [error]
 */

class Host {
  /** @type {Map<Message["id"], (answer: Message) => void>} */
  #unanswered = new Map();
  #serial = 0;
  #takesMessages = false;
  closed = false;

  /** @param {(operationId: string) => void} onOperation told which operation the card is about */
  async connect(onOperation) {
    addEventListener("message", (/** @type {MessageEvent<Message | null>} */ event) => {
      if (event.source === parent && event.data?.jsonrpc === "2.0") this.#receive(event.data, onOperation);
    });
    const welcome = /** @type {Welcome} */ (await this.#request("ui/initialize", {
      protocolVersion: "2026-01-26", appInfo: { name: "Holdfast approval", version: "1" }, appCapabilities: {},
    }));
    this.#takesMessages = Boolean(welcome.hostCapabilities?.message);
    this.#adopt(welcome.hostContext);
    this.#send({ method: "ui/notifications/initialized", params: {} });
    new ResizeObserver(() => {
      this.#send({ method: "ui/notifications/size-changed", params: { height: Math.ceil(document.body.getBoundingClientRect().height) } });
    }).observe(document.body);
  }

  /**
   * @template Data
   * @param {string} name
   * @param {object} args
   */
  async call(name, args) {
    return /** @type {ToolResult<Data>} */ (await this.#request("tools/call", { name, arguments: args }));
  }

  /**
   * Asks the host to open a page, which the card's sandbox may not do itself.
   * @param {string} url
   */
  async open(url) {
    const answer = /** @type {{isError?: boolean}} */ (await this.#request("ui/open-link", { url }));
    if (answer.isError) throw new Error(`This chat did not open the link. Open ${url} yourself.`);
  }

  /**
   * Adds a line to the chat, so that a model that has ended its turn goes on.
   * @param {string} text
   */
  say(text) {
    if (!this.#takesMessages) return;
    // The decision stands whether or not the host takes this.
    this.#request("ui/message", { role: "user", content: [{ type: "text", text }] }).catch(() => {});
  }

  /**
   * @param {Message} message
   * @param {(operationId: string) => void} onOperation
   */
  #receive(message, onOperation) {
    const { id, method, params } = message;
    switch (method) {
      case undefined:
        this.#unanswered.get(id)?.(message);
        this.#unanswered.delete(id);
        break;
      case "ui/notifications/tool-input":
      case "ui/notifications/tool-result": {
        const operationId = (params?.arguments ?? params?.structuredContent)?.operationId;
        if (typeof operationId === "string") onOperation(operationId);
        break;
      }
      case "ui/notifications/host-context-changed":
        this.#adopt(params);
        break;
      case "ui/resource-teardown":
      case "ping":
        this.closed ||= method !== "ping";
        this.#send({ id, result: {} });
        break;
      default:
        if (id !== undefined) this.#send({ id, error: { code: -32601, message: "Method not found" } });
    }
  }

  /** @param {HostContext | undefined} context */
  #adopt(context) {
    if (context?.theme) document.documentElement.style.colorScheme = context.theme;
  }

  /**
   * @param {string} method
   * @param {object} params
   * @returns {Promise<unknown>}
   */
  #request(method, params) {
    const id = ++this.#serial;
    return new Promise((resolve, reject) => {
      this.#unanswered.set(id, ({ result, error }) => (error ? reject(new Error(error.message)) : resolve(result)));
      this.#send({ id, method, params });
    });
  }

  /** @param {object} message */
  #send(message) {
    parent.postMessage({ jsonrpc: "2.0", ...message }, "*");
  }
}
