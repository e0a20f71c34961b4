// What the relay sends. Every string in it is untrusted text, with its hidden characters written out.

export interface Update {
  now: string;
  stopped: boolean;
  clients?: Client[];
  whole?: boolean;
  devices?: Presence[];
  details?: Detail[];
  calls?: Call[];
  actions?: Summary[];
}

export interface Client { id: string; clientName: string; claimedName?: string; redirectHost: string; created: string; lastUsed: string }

export interface Presence {
  key: string;
  deviceId: string;
  online: boolean;
  builtIn?: boolean;
  lastSeen?: string;
  os: string;
  build: string;
  behind?: string;
  profiles: string[] | null;
  capabilities: string[] | null;
  history?: { at: string; online: boolean }[];
  periods?: Period[];
  unheard?: { stop?: boolean; revocation?: boolean; endPeriods?: string[] };
}

export interface Detail { key: string; sessions?: Session[]; gate?: Gate; problem?: string }

export interface Device extends Presence { detail?: Detail }

export interface Session {
  sessionId: string;
  name?: string;
  profile: string;
  state: string;
  cwd?: string;
  inside?: string;
  command?: string;
  exitCode?: number;
  activeAt: string;
  lost?: boolean;
}

export interface Gate {
  policy: { default: string; profiles?: Record<string, string> };
  paused: boolean;
  requests: Request[] | null;
  periods: Period[] | null;
  outcomes?: Outcome[];
  namedOnly?: boolean;
  remoteSecrets?: boolean;
}

export interface Request {
  id: string;
  client: string;
  grant: string;
  action: string;
  session?: string;
  profile?: string;
  facts?: { name: string; value: string }[];
  text: string;
  omitted?: number;
  askedAt: string;
  expiresAt: string;
}

export interface Outcome {
  request: Request;
  result: "approved" | "started" | "ran" | "failed" | "denied" | "expired" | "cancelled";
  note: string;
  decidedAt: string;
  sessionId?: string;
}

export interface Period { grant: string; client: string; until: string }

export interface Call {
  serial: number;
  at: string;
  client: string;
  device: string;
  action: string;
  answered: boolean;
  status?: string;
  code?: string;
  replayed?: boolean;
  took: number;
}

export interface Summary { action: string; calls: number; failures: number; median: number; p95: number }
