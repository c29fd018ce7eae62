/** The JSON of the desk's routes. */

import type { Page, Settings } from "../client/types.js";

export interface Me extends Pick<Settings, "texts" | "files"> {
  id: string;
  name: string;
  business: string | null;
  owner: boolean;
  /** Whether an invitation signed them in, and so the desk can sign them out. */
  invited: boolean;
}

export interface Summary {
  id: string;
  name: string;
  number: string | null;
  person: string;
  channel: string;
  at: string;
  last: { role: string; by: string; text: string } | null;
  paused: boolean;
  waitingSince: string | null;
  reason: string;
  undelivered: number;
  takenBy: { id: string; name: string } | null;
}

export interface Approval {
  id: string;
  conversation: string;
  action: string;
  html: string;
  arguments: [string, string][];
  from: string;
  expiresAt: string;
}

export interface News {
  waiting: number;
  /** When the latest wait began. */
  latest: number;
  approvals: Approval[];
  now: number;
}

/** What staff are shown of an exchange, besides its messages. */
export interface Behind {
  position: number;
  at: string;
  /** When the person wrote it, if it came much later. */
  writtenAt: string | null;
  key: string | null;
  by: string | null;
  remark: string;
  steps: string[];
  reached: { status: string; reason: string; letters: number[] } | null;
}

export interface Screen extends Page {
  stamp: string;
  summary: Summary;
  exchanges: Behind[];
  notes: { id: number; kind: string; by: string; text: string; at: string }[];
  closed: boolean;
  closing: boolean;
  templates: boolean;
}

export interface Template {
  name: string;
  language: string;
  text: string;
}

export interface Filled {
  name: string;
  language: string;
  values: Record<string, string>;
}

/** A reply or a note that the server has not yet confirmed. */
export interface Unsent {
  key: string;
  kind: "replies" | "notes";
  text: string;
  template?: Filled;
  files?: File[];
  state: "sending" | "waiting" | "refused";
  reason?: string;
}
