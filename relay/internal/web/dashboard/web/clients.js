// The clients that have access.
import { periodRow } from "./approvals.js";
import { button, confirmed, toast } from "./controls.js";
import { byId, fill, h } from "./dom.js";
import { ago, joined, visible } from "./format.js";
import { start } from "./frame.js";
import { command } from "./relay.js";
import { periods, state } from "./state.js";

/** @import { Client } from "./wire.js" */

/** @param {Client} client */
async function revoke({ id, clientName }) {
  const consequence = "Its next call is refused, and its waiting requests and periods end. Commands that it has started carry on.";
  if (!(await confirmed(`Revoke ${visible(clientName)}?`, consequence, "Revoke"))) return;
  await command("revoke-client", { grant: id });
  toast("Revoked. It must sign in again.");
}

/** @param {Client} client */
function clientRow(client) {
  const facts = state.local
    ? "Whoever has the local token. To replace it, delete its file and start holdfast up again."
    : joined(`signed in ${ago(client.created)} from ${client.redirectHost}`, `last used ${ago(client.lastUsed)}`);
  const name = visible(client.clientName);
  return h("li.client", { "data-key": client.id },
    h("span.mark", { "aria-hidden": "true" }, ([...name][0] ?? "").toUpperCase()),
    h("div.grow", {}, h("h2", {}, h("bdi", {}, name)), h("p.muted.small", {}, facts)),
    !state.local && button("small.danger.revoke", "Revoke", () => revoke(client)));
}

start(() => {
  const granted = periods();
  fill(byId("clients"),
    ...state.clients.flatMap((client) => [clientRow(client), ...granted.filter(({ period }) => period.grant === client.id).map(periodRow)]),
    !state.clients.length && h("li.empty", {}, "No client has access."));
});
