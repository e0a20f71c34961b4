// What a device tells of its audit log. Every string in it is untrusted text.

export interface Page { rows: Row[] | null; newest?: number; next?: number; reached?: string }

export interface Row {
  id: string;
  stage: number;
  startedAt: string;
  client: string;
  grant?: string;
  action: string;
  text: string;
  omitted?: number;
  session?: string;
  entered?: string;
  cwd?: string;
  inside?: string;
  sessionId?: string;
  cursor?: number;
  job?: string;
  state: "waiting" | "running" | "succeeded" | "failed" | "unknown";
  exitCode?: number;
  detail?: string;
  durationMs?: number;
}
