// The live parts of the set-up steps: commands that pair without a code, and the latest refused request.
import { byId } from "./dom.js";
import { visible } from "./format.js";
import { command, follow } from "./relay.js";

/** An invitation lasts ten minutes. */
const renewAfter = 4 * 60 * 1000;

let following = false;
let invitedAt = 0;
let invitedWith = -1;

/** @param {number} devices how many are paired, since each uses an invitation up */
export function guide(devices) {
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
  byId("refusal-reason").textContent = visible(reason);
  byId("refusal-request").textContent = `${new Date(at).toLocaleTimeString()} · ${visible(request)} · ${visible(userAgent) || "no User-Agent"}`;
}
