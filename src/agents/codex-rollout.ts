import { closeSync, openSync, readdirSync, readSync, statSync } from "node:fs";
import { join } from "node:path";
import { DAY_MS } from "../core/time.js";
import { orElse } from "../host/files.js";
import { type Fields, parseFields } from "./json.js";

/** Also the longest line that is read; the records that matter are far shorter. */
const CHUNK_BYTES = 256 * 1024;
const NEWLINE = 10;

/** Follows the file in which Codex records a thread. It holds the model and each call's tokens; stdout has neither. */
export class Rollout {
  private readonly home: string;
  private readonly threadId: string;
  private readonly chunk = Buffer.allocUnsafe(CHUNK_BYTES);
  private path: string | undefined;
  private offset = 0;

  constructor(codexHome: string, threadId: string) {
    this.home = codexHome;
    this.threadId = threadId;
  }

  /** Passes over what earlier rounds wrote. */
  skipToEnd(): void {
    this.offset = orElse(0, () => statSync(this.locate()).size);
  }

  /** The whole records written since the last call; none when the file is missing, as under `--ephemeral`. */
  *newRecords(): Generator<Fields> {
    const file = orElse(undefined, () => openSync(this.locate(), "r"));
    if (file === undefined) return;
    try {
      for (;;) {
        const size = orElse(0, () => readSync(file, this.chunk, 0, CHUNK_BYTES, this.offset));
        const end = this.chunk.subarray(0, size).lastIndexOf(NEWLINE) + 1;
        if (end === 0 && size < CHUNK_BYTES) return;
        // An overlong line is stepped through, and its last piece does not parse.
        this.offset += end || size;
        const lines = this.chunk.toString("utf8", 0, end).split("\n");
        yield* lines.map(parseFields).filter((record) => record !== null);
      }
    } finally {
      closeSync(file);
    }
  }

  /** A thread's id is a UUIDv7, which starts with its time of birth; its file is under that local date. */
  private locate(): string {
    const bornAt = Number.parseInt(this.threadId.replace("-", "").slice(0, 12), 16);
    for (const days of [0, -1, 1]) {
      this.path ??= orElse(undefined, () => {
        const date = new Date(bornAt + days * DAY_MS).toISOString().slice(0, 10);
        const dir = join(this.home, "sessions", ...date.split("-"));
        const name = readdirSync(dir).find((file) => file.endsWith(`${this.threadId}.jsonl`));
        return name && join(dir, name);
      });
    }
    return this.path ?? "";
  }
}
