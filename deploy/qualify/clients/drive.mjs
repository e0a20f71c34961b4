// Connects a TypeScript MCP SDK, makes the calls of the Plan in its argument, and
// prints what came back. The SDK throws on a result that breaks its tool's schema.

/** @type {Plan} */
const plan = JSON.parse(process.argv[1]);
/** @type {SDK} */
const sdk = Object.assign({}, ...(await Promise.all(plan.modules.map((name) => import(name)))));

/** Keeps in memory what the SDK learns while it signs in. */
class Provider {
  redirectUrl = plan.redirect ?? "http://127.0.0.1:1/callback"; // the default is never visited
  clientMetadata = {
    client_name: "TypeScript SDK",
    redirect_uris: [this.redirectUrl],
    grant_types: ["authorization_code", "refresh_token"],
    token_endpoint_auth_method: "none",
  };
  /** @type {Tokens[]} */
  issued = [];
  /** @type {{Code: string, Iss: string}[]} */
  consents = [];
  /** @type {Fields | undefined} */
  registration;
  /** @type {Fields | undefined} */
  discovery;
  verifier = "";

  clientInformation = () => this.registration;
  discoveryState = () => this.discovery;
  codeVerifier = () => this.verifier;
  tokens = () => this.issued.at(-1);
  saveClientInformation = (/** @type {Fields} */ registration) => void (this.registration = registration);
  saveDiscoveryState = (/** @type {Fields} */ discovery) => void (this.discovery = discovery);
  saveCodeVerifier = (/** @type {string} */ verifier) => void (this.verifier = verifier);
  saveTokens = (/** @type {Tokens} */ tokens) => void this.issued.push(tokens);

  /** @param {URL} url */
  async redirectToAuthorization(url) {
    const response = await fetch(plan.browser, { method: "POST", body: url.href });
    if (!response.ok) throw new Error(await response.text());
    this.consents.push(await response.json());
  }
}

const provider = new Provider();
const newClient = () => new sdk.Client({ name: "drive", version: "1" }, plan.options);
const newTransport = () =>
  plan.command
    ? new sdk.StdioClientTransport({ command: plan.command, args: plan.args ?? ["mcp"], env: process.env })
    : new sdk.StreamableHTTPClientTransport(new URL(plan.url), { authProvider: provider });

/** The first connection ends in the browser, as the SDK intends. */
async function signIn() {
  const transport = newTransport();
  try {
    await newClient().connect(transport);
  } catch (error) {
    if (provider.consents.length === 0) throw error;
  }
  await transport.finishAuth(provider.consents[0].Code, provider.consents[0].Iss);
}

if (!plan.command) await signIn();
const client = newClient();
const transport = newTransport();
await client.connect(transport);
const { tools } = await client.listTools();

let epoch;
if (!plan.command) {
  provider.issued[0].access_token = "stale"; // the next call gets 401, and must refresh
  epoch = (await client.callTool({ name: "device_status", arguments: {} })).structuredContent?.devices?.[0].epoch;
}

const results = [];
for (const call of plan.calls) {
  const isEffect = tools.find((tool) => tool.name === call.name)?.inputSchema.required?.includes("epoch");
  const address = isEffect ? { operationId: crypto.randomUUID(), epoch } : {};
  results.push(await client.callTool({ name: call.name, arguments: { ...address, ...call.arguments } }));
}
const accepted = [];
for (const { name } of tools) {
  if (!(await client.callTool({ name, arguments: { misspelt: true } })).isError) accepted.push(name);
}
console.log(
  JSON.stringify({
    version: transport.protocolVersion,
    consents: provider.consents.length,
    refreshTokens: new Set(provider.issued.map((tokens) => tokens.refresh_token)).size,
    results,
    accepted,
  }),
);
await client.close();

export {};
