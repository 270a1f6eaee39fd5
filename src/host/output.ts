import { closeSync, openSync, writeFileSync } from "node:fs";

const SAVED_BYTES = 4 * 2 ** 20;
const END_BYTES = 256 * 2 ** 10;
const LONGEST_LINE_BYTES = 8 * 2 ** 20;

const leftOut = (bytes: number) => `\n[${bytes} bytes left out]\n`;

/**
 * Saves the start and the end of a stream of any size, in flat memory. The file is made on the first byte.
 * Like `lineSplitter`, it keeps no reference to a chunk.
 */
export class CappedLog {
  readonly #file: string;
  #descriptor: number | null = null;
  #total = 0;
  readonly #head: Buffer[] = [];
  #headBytes = 0;
  /** What came after the head, wrapping round. */
  #ring: Buffer | null = null;

  constructor(file: string) {
    this.#file = file;
  }

  write(chunk: Buffer): void {
    this.#descriptor ??= openSync(this.#file, "w", 0o600);
    if (this.#total < SAVED_BYTES) writeFileSync(this.#descriptor, chunk.subarray(0, SAVED_BYTES - this.#total));
    if (this.#total < END_BYTES) {
      this.#head.push(Buffer.from(chunk));
      this.#headBytes += chunk.length;
    } else {
      this.#ring ??= Buffer.allocUnsafeSlow(END_BYTES);
      for (let at = 0; at < chunk.length; ) {
        at += chunk.copy(this.#ring, (this.#total - this.#headBytes + at) % END_BYTES, at);
      }
    }
    this.#total += chunk.length;
  }

  tail(bytes = END_BYTES): string {
    return this.#lastBytes(bytes).toString();
  }

  /** All of a short stream, or both ends of a long one. */
  ends(): string {
    const missing = this.#total - this.#headBytes - END_BYTES;
    return Buffer.concat([
      ...this.#head,
      Buffer.from(missing > 0 ? leftOut(missing) : ""),
      ...this.#afterHead(),
    ]).toString();
  }

  close(): void {
    if (this.#descriptor === null) return;
    try {
      const unsaved = this.#total - SAVED_BYTES;
      if (unsaved > END_BYTES) writeFileSync(this.#descriptor, leftOut(unsaved - END_BYTES));
      if (unsaved > 0) writeFileSync(this.#descriptor, this.#lastBytes(Math.min(unsaved, END_BYTES)));
    } finally {
      closeSync(this.#descriptor);
    }
  }

  #afterHead(): Buffer[] {
    if (!this.#ring) return [];
    const written = this.#total - this.#headBytes;
    const next = written % END_BYTES;
    return [...(written >= END_BYTES ? [this.#ring.subarray(next)] : []), this.#ring.subarray(0, next)];
  }

  #lastBytes(bytes: number): Buffer {
    return Buffer.concat([...this.#head, ...this.#afterHead()]).subarray(-bytes);
  }
}

/** Splits on `\n` alone, and drops a line too long to hold. */
export function lineSplitter(onLine: (line: string) => void) {
  let pending: Buffer[] = [];
  let pendingBytes = 0;
  const hold = (part: Buffer) => {
    pendingBytes += part.length;
    if (pendingBytes > LONGEST_LINE_BYTES) pending = [];
    else pending.push(Buffer.from(part));
  };
  const flush = () => {
    if (pending.length > 0) onLine(Buffer.concat(pending).toString());
    pending = [];
    pendingBytes = 0;
  };
  return {
    flush,
    write(chunk: Buffer) {
      const first = chunk.indexOf(10);
      if (first === -1) return hold(chunk);
      hold(chunk.subarray(0, first));
      flush();
      const last = chunk.lastIndexOf(10);
      if (last > first) for (const line of chunk.toString("utf8", first + 1, last).split("\n")) onLine(line);
      if (last + 1 < chunk.length) hold(chunk.subarray(last + 1));
    },
  };
}
