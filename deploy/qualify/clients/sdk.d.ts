// What drive.mjs uses of Node and of both TypeScript SDKs. They are installed
// outside the project, where the compiler cannot find their own types.

declare const process: { argv: string[]; env: Record<string, string> };

type Fields = Record<string, unknown>;

interface Tool {
  name: string;
  inputSchema: { required?: string[] };
}

interface ToolResult {
  isError?: boolean;
  structuredContent?: { devices?: { epoch: string }[] };
}

interface Transport {
  finishAuth(code: string, issuer?: string): Promise<void>;
  protocolVersion?: string;
}

interface Client {
  connect(transport: Transport): Promise<void>;
  listTools(): Promise<{ tools: Tool[] }>;
  callTool(call: { name: string; arguments: Fields }): Promise<ToolResult>;
  close(): Promise<void>;
}

interface SDK {
  Client: new (identity: Fields, options: Fields) => Client;
  StreamableHTTPClientTransport: new (url: URL, options: Fields) => Transport;
  StdioClientTransport: new (server: Fields) => Transport;
}

interface Tokens {
  access_token: string;
  refresh_token: string;
}

/** What the Go test asks for. */
interface Plan {
  /** Modules that together export an SDK. */
  modules: string[];
  options: Fields;
  /** A program to speak to on stdio, in place of url. */
  command?: string;
  /** Its arguments, if not just "mcp". */
  args?: string[];
  url: string;
  /** Takes an authorization URL, and answers with what the redirect would get. */
  browser: string;
  redirect?: string;
  calls: { name: string; arguments: Fields }[];
}
