// A password for a session's prompt. It is encrypted here, to a key that the device
// made for that prompt, so the relay passes on only ciphertext.
import { button, dialog, toast } from "./controls.js";
import { h } from "./dom.js";
import { sentence } from "./format.js";
import { command, inTime } from "./relay.js";

/** @import { SecretOffer, Target } from "./session.js" */

/** A terminal takes no more bytes on one line. */
const longest = 4095;
/** The plaintext is a multiple of this, which hides a password's length. */
const padding = 256;

/** @param {ArrayBuffer} bytes */
const toBase64 = (bytes) => btoa(String.fromCharCode(...new Uint8Array(bytes)));

/**
 * The scheme is described at SealedSecret in protocol/owner.
 * @param {SecretOffer} offer @param {string} secret
 */
async function seal({ sessionId, inside, command, prompt, key }, secret) {
  const bytes = new TextEncoder().encode(secret);
  if (bytes.length > longest || bytes.includes(0)) throw new Error(`a password is one line of at most ${longest.toLocaleString()} bytes, so nothing was sent`);
  const padded = new Uint8Array((Math.floor(bytes.length / padding) + 1) * padding);
  padded.set(bytes);

  const { subtle } = crypto;
  const curve = { name: "ECDH", namedCurve: "P-256" };
  const own = await subtle.generateKey(curve, false, ["deriveBits"]);
  const devices = await subtle.importKey("raw", Uint8Array.from(atob(key), (byte) => byte.charCodeAt(0)), curve, false, []);
  const shared = await subtle.importKey("raw", await subtle.deriveBits({ name: "ECDH", public: devices }, own.privateKey, 256), "HKDF", false, ["deriveKey"]);
  const info = new TextEncoder().encode(["holdfast secret 1", sessionId, inside, command, prompt].join("\0"));
  const aes = await subtle.deriveKey({ name: "HKDF", hash: "SHA-256", salt: new Uint8Array(), info }, shared, { name: "AES-GCM", length: 256 }, false, ["encrypt"]);
  const ciphertext = await subtle.encrypt({ name: "AES-GCM", iv: new Uint8Array(12) }, aes, padded);
  return { sessionId, offerKey: key, pageKey: toBase64(await subtle.exportKey("raw", own.publicKey)), ciphertext: toBase64(ciphertext) };
}

/** Shows who is asking, and takes the password. @param {Target} target @param {string} machine */
export async function askPassword(target, machine) {
  /** @type {SecretOffer} */
  const offer = await command("offer-secret", target);
  const doubtful = offer.state !== "secret";
  // With no name, the field is in no form submission.
  const field = /** @type {HTMLInputElement} */ (h("input", { type: "password", "aria-label": "Password", autocomplete: "off", autofocus: true, enterkeyhint: "send" }));
  let sent = false;

  /** @param {Event} event */
  async function onsubmit(event) {
    event.preventDefault();
    if (sent) return;
    sent = true;
    const secret = field.value;
    Object.assign(field, { value: "", disabled: true, placeholder: "Sending…" });
    try {
      const sealed = await seal(offer, secret);
      await inTime("send-secret", (validity) => ({ device: target.device, args: { ...sealed, confirmed: doubtful, ...validity } }));
      toast("Sent.");
    } catch (error) {
      toast(sentence(error), "bad");
    }
    box.close();
  }

  const box = dialog(offer.inside ? `Password for a shell reached from ${machine}` : `Password for ${machine}`,
    h("dl.facts", {},
      !!offer.inside && h("dt", {}, "Inside"), !!offer.inside && h("dd.mono.inside", {}, offer.inside),
      h("dt", {}, "Command"), h("dd.mono", {}, offer.command || "(none)"), h("dt", {}, "Prompt"), h("dd.mono", {}, offer.prompt || "(none)")),
    doubtful && h("p.notice.warn", {}, "It does not seem to wait for a password. Whatever reads next gets what you type."),
    h("form.stack.password", { onsubmit }, field,
      h("p.muted.small", {}, "It is encrypted in this browser, for this prompt only. The model never sees it."),
      h("div.actions.end", {}, button("", "Cancel", () => box.close()), h("button.primary.send", {}, doubtful ? "Send anyway" : "Send"))));
}
