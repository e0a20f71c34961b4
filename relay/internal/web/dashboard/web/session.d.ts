// What the relay sends about one session. Every string in it is untrusted text.

export interface Target { device: string; args: { sessionId: string } }

/** The last event of a stream that is over. */
export interface StreamEnd { ended?: boolean; problem?: string; code?: string }

export interface Frame extends StreamEnd { cols?: number; rows?: number; data?: string }

export interface OutputStatus {
  sessionId: string;
  state: string;
  first: number;
  last: number;
  dropped?: boolean;
  latest?: number;
  fullScreen?: boolean;
}

export interface OutputUpdate extends OutputStatus, StreamEnd { blocks?: Block[] }

export interface Block { index: number; final?: boolean; parts: Part[]; keepParts?: number; keepLines?: number }

export interface Part { kind?: "command" | "end" | "failure"; cursor: number; text: string }

export interface Found { index: number; count: number }

export interface SecretOffer { sessionId: string; state: string; inside: string; command: string; prompt: string; key: string }
