/** The shapes that the browser's modules share. */

export type Texts = Record<string, string>;
export type Props = Record<string, unknown>;
export type UiCapabilities = { components: { name: string; version: number }[] };

/** What `GET /agent/settings` gives. */
export interface Settings {
  visitor: string;
  language: string;
  texts: Texts;
  builtins: UiCapabilities["components"];
  files: { count: number; bytes: number };
}

/** A component as it is sent and stored. */
export interface Ui {
  component: string;
  version: number;
  props: Props;
  fallbackText: string;
  componentVersions?: Record<string, number>;
  html?: string;
  fallbackHtml?: string;
  partial?: boolean;
}

export interface Question {
  text: string;
  kind: string;
  choices: string[];
  form?: Form;
}

/** The JSON Schema of one of a form's fields. */
export interface Field {
  title: string;
  type?: string;
  format?: string;
  description?: string;
  default?: unknown;
  nullable?: boolean;
  enum?: unknown[];
  items?: { enum?: unknown[] };
  minimum?: number | string;
  maximum?: number | string;
}

export interface Form {
  text: string;
  html?: string;
  schema: { title?: string; required?: string[]; properties: Record<string, Field> };
  values: Props;
  problems: Record<string, string>;
}

export interface StoredFile {
  id?: string;
  name: string;
  mediaType?: string;
  size?: number;
}

export interface StoredProposal {
  id: string;
  state: string;
  expiresAt: string;
  byStaff?: boolean;
  referred?: boolean;
  withdrawn?: boolean;
}

export interface StoredMessage {
  role: Role | "tool";
  text: string;
  position: number;
  at: string;
  runId?: string;
  key?: string;
  html?: string;
  ui?: Ui;
  proposalId?: string;
  question?: Question;
  files?: StoredFile[];
}

/** A stretch of a conversation, and the state that it is in. */
export interface Page {
  messages: StoredMessage[];
  proposals: StoredProposal[];
  runs: { id: string; message: string; key?: string; files?: string[] }[];
  after: number | null;
  before: number | null;
  position: number | null;
  paused: boolean;
  regenerable: boolean;
  now: string;
}

/** The frames of a run that a chat draws from. `number` is the frame's SSE id. */
export type Frame = { number?: number } & (
  | { type: "text"; text: string; of?: string }
  | { type: "html"; html: string }
  | ({ type: "ui" } & Ui)
  | { type: "tool-result"; failed?: boolean }
  | { type: "meta" | "tool-call" | "file" | "question" | "proposal" | "restart" | "done" | "error" }
);

export interface ChatStreamRequest {
  threadId: string;
  /** Who wrote it. As the header `Agent-Expected-Visitor`, it keeps it from anyone else's thread. */
  visitor: string;
  /** The same key starts a run only once. */
  key: string;
  message: string;
  files: File[];
  regenerate: boolean;
  uiCapabilities?: UiCapabilities;
  signal: AbortSignal;
}

export interface RunStream {
  runId: string;
  frames: AsyncIterable<Frame>;
}

export type Role = "user" | "assistant" | "staff";

/** `tail` is what has come since the `html` was made. */
export type TextPart = { type: "text"; id: string; text: string; html?: string; tail?: string };
export type UiPart = { type: "ui"; id: string } & Ui;
export type FilePart = { type: "file"; id: string; file: StoredFile; load?: () => Promise<Blob> };
export interface QuestionPart extends Question {
  type: "question";
  id: string;
  /** Present while the next message would answer it. */
  answer?: (text: string) => void;
}
export interface ProposalPart {
  type: "proposal";
  id: string;
  proposalId: string;
  text: string;
  html?: string;
  state: string;
  byStaff?: boolean;
  /** Staff decide it, and the person can only withdraw it. */
  referred?: boolean;
  /** How far a decision has come on its way to the server. */
  sending?: Sending;
  decide?: (approved: boolean) => void;
}
/** Only a form that is still open is a part. */
export interface FormPart {
  type: "form";
  id: string;
  form: Form;
  /** `summary` is shown as the person's message until the server has it. */
  submit: (values: Props, summary: string) => void;
  answer: (text: string) => void;
}
export type Part = FormPart | TextPart | UiPart | FilePart | QuestionPart | ProposalPart;

export type Sending = { state: "sending" | "waiting" | "refused"; reason?: string };

export interface Message {
  id: string;
  /** The last three are the desk's: a note, a takeover, and what the bot did. */
  role: Role | "private" | "event" | "step";
  /** A caption above it. */
  author?: string;
  /** A line below it, such as its time. */
  detail?: string;
  parts: Part[];
  at?: string;
  sending?: Sending;
  retry?: () => void;
  remove?: () => void;
  regenerate?: () => void;
}

export type Status = "ready" | "submitted" | "streaming" | "error";
export type Connection = "connecting" | "live" | "offline" | "signed_out";
