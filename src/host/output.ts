import { closeSync, openSync, writeFileSync } from "node:fs";

const HEAD_BYTES = 4 * 2 ** 20;
const TAIL_BYTES = 256 * 2 ** 10;
const LONGEST_LINE_BYTES = 8 * 2 ** 20;

const leftOut = (bytes: number) => `[${bytes} bytes left out]\n`;

/** Saves the start and the end of a stream of any size, in flat memory. The file is made on the first byte. */
export class CappedLog {
  readonly #file: string;
  #descriptor: number | null = null;
  #total = 0;
  #head: Buffer[] = [];
  #tail: Buffer[] = [];
  #tailBytes = 0;

  constructor(file: string) {
    this.#file = file;
  }

  write(chunk: Buffer): void {
    this.#descriptor ??= openSync(this.#file, "w", 0o600);
    if (this.#total < HEAD_BYTES) writeFileSync(this.#descriptor, chunk.subarray(0, HEAD_BYTES - this.#total));
    if (this.#total < TAIL_BYTES) this.#head.push(chunk);
    this.#total += chunk.length;
    this.#tail.push(chunk);
    this.#tailBytes += chunk.length;
    if (this.#tailBytes > 2 * TAIL_BYTES) {
      this.#tail = [this.#lastBytes(TAIL_BYTES)];
      this.#tailBytes = TAIL_BYTES;
    }
  }

  tail(bytes = TAIL_BYTES): string {
    return this.#lastBytes(bytes).toString();
  }

  /** All of a short stream, or both ends of a long one. */
  ends(): string {
    const head = Buffer.concat(this.#head);
    const rest = this.#total - head.length;
    if (rest <= TAIL_BYTES) return Buffer.concat(rest > 0 ? [head, this.#lastBytes(rest)] : [head]).toString();
    return `${head}\n${leftOut(rest - TAIL_BYTES)}${this.tail()}`;
  }

  close(): void {
    if (this.#descriptor === null) return;
    try {
      const unsaved = this.#total - HEAD_BYTES;
      if (unsaved > TAIL_BYTES) writeFileSync(this.#descriptor, `\n${leftOut(unsaved - TAIL_BYTES)}`);
      if (unsaved > 0) writeFileSync(this.#descriptor, this.#lastBytes(Math.min(unsaved, TAIL_BYTES)));
    } finally {
      closeSync(this.#descriptor);
    }
  }

  #lastBytes(bytes: number): Buffer {
    return Buffer.concat(this.#tail).subarray(-bytes);
  }
}

/** Splits on `\n` alone, and drops a line too long to hold. */
export function lineSplitter(onLine: (line: string) => void) {
  let pending: Buffer[] = [];
  let pendingBytes = 0;
  const hold = (part: Buffer) => {
    pendingBytes += part.length;
    if (pendingBytes > LONGEST_LINE_BYTES) pending = [];
    else pending.push(part);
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
