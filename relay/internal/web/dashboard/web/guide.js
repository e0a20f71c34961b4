// The live parts of the set-up steps: commands that pair without a code, and the latest refused request.
import { byId } from "./dom.js";
import { command, follow } from "./relay.js";
import { state } from "./state.js";

/** An invitation lasts ten minutes. */
const renewAfter = 4 * 60 * 1000;

let following = false;
let invitedAt = 0;
let invitedWith = -1;

/** Call it after the steps have been shown or hidden. */
export function guide() {
  const devices = state.devices.length; // each uses an invitation up
  if (state.connection !== "live") return void (invitedAt = 0); // a relay that restarts forgets them
  if (!byId("step-client").checkVisibility()) return; // on the home page, once all is set up
  if (!following) {
    following = true;
    follow("refusals", () => ({}), { event: showRefusal, lost() {} });
  }
  if (!document.getElementById("invite-sh") || (devices === invitedWith && Date.now() - invitedAt < renewAfter)) return;
  [invitedAt, invitedWith] = [Date.now(), devices];
  command("invitation", {}).then(showInvitation, () => (invitedAt = 0));
}

/** @param {string} secret */
function showInvitation(secret) {
  /** @param {string} id @param {string} text */
  const show = (id, text) => byId(id).querySelector("code")?.replaceChildren(text);
  const { url } = byId("invite-sh").dataset;
  show("invite-ps1", `$env:HOLDFAST_INVITATION='${secret}'; irm ${url}/start.ps1 | iex`);
  show("invite-sh", `curl -fsSL ${url}/start.sh | HOLDFAST_INVITATION=${secret} sh`);
}

/** @param {{at: string, request: string, userAgent: string, reason: string}} refusal */
function showRefusal({ at, request, userAgent, reason }) {
  byId("refusal").hidden = false;
  byId("refusal-reason").textContent = reason;
  byId("refusal-request").textContent = `${new Date(at).toLocaleTimeString()} · ${request} · ${userAgent || "no User-Agent"}`;
}
