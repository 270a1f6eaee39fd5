/** Heartbeats, by the server's clock. They have a connection of their own, so that they never wait for a writer. */
import { poll } from "../../host/clock.js";
import type { Link } from "./link.js";

const BEAT_MS = 2_000;
const SILENCE_MS = 8_000;

const BEAT = `insert into owners values ($1, $2, now()) on conflict (owner) do update set seen_at = excluded.seen_at`;

/** Nobody could beat while the server was down. */
const LOOK = `select owner, machine, greatest(seen_at, pg_postmaster_start_time()) > now() - interval '${SILENCE_MS} ms'
  as is_heard from owners where owner = any($1)`;

/** An owner that was only frozen makes its row again. */
const SWEEP = `delete from owners where seen_at < now() - interval '30 days';
  delete from writers where seen_at < now() - interval '30 days'`;

export class Owners {
  readonly #link: Link;
  #look: { owners: string[]; rows: Promise<Map<string, { machine: string; is_heard: boolean }>> } | null = null;

  constructor(link: Link) {
    this.#link = link;
  }

  async join(owner: string, machine: string): Promise<AsyncDisposable> {
    const beat = () => this.#ask(BEAT, [owner, machine]);
    await beat();
    await this.#ask(SWEEP);
    const timer = poll(BEAT_MS, beat).unref();
    return {
      [Symbol.asyncDispose]: async () => {
        clearInterval(timer);
        // One try: silence says the same, a little later.
        await this.#link.send("delete from owners where owner = $1", [owner]).catch(() => {});
      },
    };
  }

  async heardOn(owner: string): Promise<string | null> {
    this.#look ??= this.#openLook();
    this.#look.owners.push(owner);
    const row = (await this.#look.rows).get(owner);
    // Whatever kept this process from the server may have kept the owner from it too.
    return row && (row.is_heard || Date.now() - this.#link.recoveredAt < SILENCE_MS) ? row.machine : null;
  }

  /** Those that are asked about together, as a whole fleet's workers are, share one query. */
  #openLook() {
    const owners: string[] = [];
    const rows = Promise.resolve().then(async () => {
      this.#look = null;
      return new Map((await this.#ask(LOOK, [owners])).rows.map((row) => [row.owner, row]));
    });
    return { owners, rows };
  }

  #ask(text: string, values?: unknown[]) {
    return this.#link.patiently(() => this.#link.send(text, values));
  }

  close() {
    return this.#link.close();
  }
}
