// The clients that have access.
import { button, confirmed, dialog, renameForm, toast } from "./controls.js";
import { byId, fill, h } from "./dom.js";
import { ago, joined } from "./format.js";
import { start } from "./frame.js";
import { notHeard, periodRow } from "./periods.js";
import { command } from "./relay.js";
import { periods, state } from "./state.js";

/** @import { Client } from "./wire.js" */

/** @param {Client} client */
async function revoke({ id, clientName }) {
  const consequence = "Its calls are refused from now on, and its waiting requests and periods end. Commands that it has started carry on.";
  if (!(await confirmed(`Revoke ${clientName}?`, consequence, "Revoke"))) return;
  await command("revoke-client", { grant: id });
  toast("Revoked. It must sign in again.");
}

/** @param {Client} client */
function rename({ id, clientName }) {
  const box = dialog("Name this client",
    h("p.muted", {}, "Requests, the history and each machine’s console show this name."),
    ...renameForm(clientName, (name) => command("rename-client", { grant: id, name }).then(() => box.close())),
    h("div.actions.end", {}, button("", "Cancel", () => box.close())));
}

/** @param {Client} client */
function clientRow(client) {
  const facts = state.local
    ? "Whoever has the local token. To replace it, delete its file and start holdfast up again."
    : joined(client.claimedName && `calls itself ${client.claimedName}`, `signed in ${ago(client.created)} from ${client.redirectHost}`, `last used ${ago(client.lastUsed)}`);
  const name = client.clientName;
  return h("li.client", { "data-key": client.id },
    h("span.mark", { "aria-hidden": "true" }, ([...name][0] ?? "").toUpperCase()),
    h("div.grow", {}, h("h2", {}, h("bdi", {}, name)), h("p.muted.small", {}, facts)),
    !state.local && h("div.row", {}, button("small.name", "Rename", () => rename(client)), button("small.danger.revoke", "Revoke", () => revoke(client))));
}

start(() => {
  const unlocked = periods();
  const behind = notHeard("revocation");
  fill(byId("unheard"), behind && h("p.notice.warn", {},
    `A revoked client can no longer call. But ${behind}, so a request that it left waiting there can still be approved in the console.`));
  fill(byId("clients"),
    ...state.clients.flatMap((client) => [clientRow(client), ...unlocked.filter(({ period }) => period.grant === client.id).map(periodRow)]),
    !state.clients.length && h("li.empty", {}, "No client has access."));
});
