/**
 * Makes queries mean on PostgreSQL what they do on SQLite: there is one writer at a time, and a write either happened
 * or did not, and says which.
 */
import type { CompiledQuery, DatabaseConnection, Driver, QueryResult, TransactionSettings } from "kysely";
import { randomId } from "../../host/id.js";
import { type Link, Lost } from "./link.js";

/** "autoloop" in ASCII. */
const WRITE_LOCK = "x'6175746f6c6f6f70'::bigint";

/** How long a frozen process can keep the others from writing. */
const IDLE_MS = 5_000;
const IDLE_TOO_LONG = "25P03";

const SNAPSHOT = "begin isolation level repeatable read, read only";

export class Session implements Driver, DatabaseConnection {
  readonly #link: Link;
  readonly #writer = randomId(32);
  #commits = 0;
  #idleMs = IDLE_MS;
  #state: "outside" | "begun" | "written" = "outside";

  constructor(link: Link) {
    this.#link = link;
  }

  async executeQuery<Row>(query: CompiledQuery): Promise<QueryResult<Row>> {
    if (this.#state !== "outside") return this.#run(query);
    const isRead = query.query.kind === "SelectQueryNode" || /^\s*select\b/i.test(query.sql);
    return this.#link.patiently(async () => {
      if (isRead) return this.#run<Row>(query);
      await this.beginTransaction();
      try {
        const result = await this.#run<Row>(query);
        await this.commitTransaction();
        return result;
      } finally {
        await this.rollbackTransaction();
      }
    });
  }

  async beginTransaction(_?: DatabaseConnection, settings?: TransactionSettings): Promise<void> {
    const isReading = settings?.accessMode === "read only";
    await this.#link.patiently(() => (isReading ? this.#link.send(SNAPSHOT) : this.#lock()));
    this.#state = "begun";
  }

  /** Throws `Lost` only if nothing was committed. */
  async commitTransaction(): Promise<void> {
    if (this.#state === "begun") return this.rollbackTransaction();
    const commit = ++this.#commits;
    try {
      await this.#send(`update revision set number = number + 1;
        insert into writers values ('${this.#writer}', ${commit}, now())
          on conflict (writer) do update set commits = excluded.commits, seen_at = excluded.seen_at;
        commit`);
    } catch (error) {
      if (!(error instanceof Lost) || (await this.#link.patiently(() => this.#lastCommit())) !== commit) throw error;
    }
    [this.#state, this.#idleMs] = ["outside", IDLE_MS];
  }

  async rollbackTransaction(): Promise<void> {
    if (this.#state === "outside") return;
    this.#state = "outside";
    // A connection that is lost has been rolled back.
    await this.#link.send("rollback").catch(() => {});
  }

  /** Under the lock, so that the transaction in doubt has ended one way or the other. */
  async #lastCommit(): Promise<number | undefined> {
    await this.#lock();
    const { rows } = await this.#link.send("select commits from writers where writer = $1", [this.#writer]);
    await this.#link.send("rollback");
    return rows[0]?.commits;
  }

  #lock() {
    return this.#link.send(`begin isolation level read committed;
      set local idle_in_transaction_session_timeout = ${this.#idleMs}; select pg_advisory_xact_lock(${WRITE_LOCK})`);
  }

  async #run<Row>({ sql, parameters, query }: CompiledQuery): Promise<QueryResult<Row>> {
    const isPlain = query.kind === "RawNode" && parameters.length > 0 && !sql.includes("$1");
    const { command, rowCount, rows } = await this.#send(isPlain ? numbered(sql) : sql, parameters);
    if (/^(SELECT|DECLARE|FETCH|CLOSE)$/.test(command)) return { rows };
    if (rowCount !== 0) this.#state = "written";
    return { rows, numAffectedRows: BigInt(rowCount ?? 0) };
  }

  #send(text: string, values?: readonly unknown[]) {
    return this.#link.send(text, values).catch((error) => {
      // Work that is only slow must get through in the end.
      if (error.code === IDLE_TOO_LONG) this.#idleMs = Math.min(this.#idleMs * 2, 3_600_000);
      throw error;
    });
  }

  async init() {}

  async acquireConnection() {
    return this;
  }

  async releaseConnection() {}

  destroy() {
    return this.#link.close();
  }

  streamQuery(): never {
    throw new Error("the journal is read a page at a time");
  }
}

/** Plain SQL marks its values with `?`, as SQLite does. */
function numbered(sql: string): string {
  let count = 0;
  return sql.replace(/'[^']*'|\?/g, (token) => (token === "?" ? `$${++count}` : token));
}
