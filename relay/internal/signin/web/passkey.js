// Asks the browser for a passkey, or to make one, and submits the page's form with it.

/** @param {string} id */
const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));
const form = /** @type {HTMLFormElement} */ (document.querySelector("main form"));
/** @param {string} name */
const field = (name) => /** @type {HTMLInputElement} */ (form.elements.namedItem(name));

/** @param {string} text */
function showProblem(text) {
  byId("problem").textContent = text;
  byId("problem").hidden = false;
}

/** @param {unknown} error */
function explain(error) {
  const name = error instanceof Error ? error.name : "";
  if (name === "NotAllowedError") return "No passkey was used. Try again, and unlock it when your device asks.";
  if (name === "InvalidStateError") return "This device already has a passkey for this relay. Sign in with it, or open the link on another device.";
  return `Your browser could not use a passkey: ${error instanceof Error ? error.message : error}`;
}

let asking = false;

/**
 * @param {() => Promise<Credential | null>} ask
 * @param {boolean} quietly A request that no tap caused may be refused for that alone.
 */
async function submitWith(ask, quietly) {
  if (asking) return;
  asking = true;
  try {
    field("credential").value = JSON.stringify(await ask());
    form.submit();
  } catch (error) {
    asking = false;
    if (!quietly) showProblem(explain(error));
  }
}

function signIn() {
  const publicKey = PublicKeyCredential.parseRequestOptionsFromJSON(JSON.parse(form.dataset.options ?? ""));
  const ask = () => navigator.credentials.get({ publicKey });
  byId("go").addEventListener("click", () => submitWith(ask, false));
  if (byId("problem").hidden) void submitWith(ask, true);
}

async function claim() {
  const key = location.hash.slice(1);
  const response = await fetch("/claim/options", { method: "POST", body: new URLSearchParams({ key }) });
  if (!response.ok) {
    byId("another").hidden = false;
    return showProblem(await response.text());
  }
  const publicKey = PublicKeyCredential.parseCreationOptionsFromJSON(await response.json());
  field("key").value = key;
  field("name").value = /iPhone|iPad|Android|Windows|Mac|Linux/.exec(navigator.userAgent.replace("Linux; Android", "Android"))?.[0] ?? "";
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    void submitWith(() => navigator.credentials.create({ publicKey }), false);
  });
  byId("ready").hidden = false;
}

// A second link differs from the first only in its fragment, which loads nothing.
addEventListener("hashchange", () => location.reload());

if (!globalThis.PublicKeyCredential?.parseRequestOptionsFromJSON) {
  showProblem("This browser cannot use passkeys. Open the page in a current Chrome, Edge, Firefox or Safari, and not inside another app.");
} else if (form.id === "claim") {
  claim().catch(() => showProblem("The relay did not answer. Reload the page."));
} else {
  signIn();
}

export {};
