/** What a row of the table of channels gives the outbox. */
import type { Card, Reply } from "../card.js";
import type { Settings } from "./settings.js";

export type Service = (settings: Settings) => Sender;

export type Sender = {
  /** At most `count` requests in any `ms`. */
  pace: [count: number, ms: number][];
  room: Room;
  /** Its messages are read on this machine, where a loopback link works. */
  isLocal?: boolean;
  /** Something that the user should know about how it is set up. */
  note?: string;
  send(message: Message, signal: AbortSignal): Promise<Sent>;
  update?(ref: string, message: Message, signal: AbortSignal): Promise<Sent>;
  /** Takes answers until its connection ends, and is then called again. */
  listen?(inbox: Inbox, signal: AbortSignal): Promise<void>;
};

export type Room = {
  /** Is given escaped text. */
  fits(text: string): boolean;
  /** Leaves nothing that the service would take for a mention or for markup. */
  escape?(text: string): string;
  /** The title has a field of its own, and is left out of the text. */
  hasTitle?: boolean;
};

export type Message = {
  /** One line, not escaped. */
  title: string;
  /** Escaped, and within the service's limit. */
  text: string;
  /** The same whenever this message is tried again. */
  key: string;
  /** `token` proves to `Inbox.press` that an answer came from this button. */
  buttons: { label: string; token: string }[];
  isQuestion: boolean;
};

export type Sent = {
  /** Names the message, to update it. */
  ref?: string;
  /** There was nowhere to show it. */
  isSkipped?: true;
  /** The service wants no other request for this long. */
  restMs?: number;
};

/** `press` and `answer` return a sentence for whoever answered. */
export type Inbox = {
  /** How far the service's answers have been read. It survives a crash. */
  position: string | null;
  moveTo(position: string | null): Promise<void>;
  press(token: string, by: string): Promise<string>;
  /** `card` is its number, or the `ref` of its message. */
  answer(card: number | string, reply: (card: Card) => Reply): Promise<string>;
};

/** `passing` is tried again, `refused` is about this message alone, and `lasting` stops the channel. */
export type Fault = "passing" | "refused" | "lasting";

export class ChannelError extends Error {
  readonly fault: Fault;
  /** How long the service asked us to wait. */
  readonly restMs: number;

  constructor(fault: Fault, message: string, restMs = 0) {
    super(message);
    this.fault = fault;
    this.restMs = restMs;
  }
}
