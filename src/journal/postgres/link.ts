/** One connection to the server, made again whenever it is lost. */
import { Client, DatabaseError, type QueryResult, types } from "pg";
import { pause } from "../../host/clock.js";
import { Mutex } from "../../host/mutex.js";
import { type Address, problemOf } from "./address.js";

const CONNECT_MS = 10_000;
/** A server that has gone silent closes no connection. */
const REPLY_MS = 60_000;
const LONGEST_PAUSE_MS = 500;

/** The journal has a schema of its own. No setting of the server may cut its waits short, or make a commit less than durable. */
const settings = (scope: "session" | "local") =>
  `set ${scope} search_path = autoloop; set ${scope} statement_timeout = 0; set ${scope} lock_timeout = 0;
  select set_config('synchronous_commit', 'on', ${scope === "local"}) where current_setting('synchronous_commit') = 'off'`;

/** A pooler may give each transaction another session, and ours to another program. So each brings its own settings. */
async function queryPooled(client: Client, text: string, values: unknown[]): Promise<QueryResult> {
  if (client.getTransactionStatus() !== "I") return client.query(text, values);
  if (text.startsWith("begin")) return client.query(text.replace(/^[^;]*/, `$&; ${settings("local")}`));
  await client.query(`begin; ${settings("local")}`);
  const result = await client.query(text, values).catch(async (error) => {
    if (!isPassing(error)) await client.query("rollback");
    throw error;
  });
  await client.query("commit");
  return result;
}

/** PostgreSQL's text cannot hold NUL. It is stored behind a noncharacter, as is that noncharacter itself. */
const stored = (value: unknown) =>
  typeof value === "string" ? value.replaceAll("\ufdd0", "\ufdd01").replaceAll("\0", "\ufdd00") : value;
const restored = (text: string) => text.replace(/\ufdd0([01])/g, (_, digit) => (digit === "0" ? "\0" : "\ufdd0"));

const { INT8, NUMERIC, TEXT } = types.builtins;
const PARSERS: Record<number, (text: string) => unknown> = { [INT8]: Number, [NUMERIC]: Number, [TEXT]: restored };

/** The connection broke, and with it any transaction. `code` is the server's reason, if it gave one. */
export class Lost extends Error {
  override readonly name = "ConnectionLost";
  readonly code: string | undefined;

  constructor(cause: Error & { code?: string }) {
    super(`the connection to the database was lost (${cause.message})`);
    this.code = cause.code;
  }
}

/** PgBouncer has one code for all that it says. PostgreSQL's own errors name the routine that raised them. */
const isPoolersOutage = ({ code, routine, message }: DatabaseError) =>
  code === "08P01" && !routine && !/authentication failed|statement pooling/.test(message);

/** A server that is stopping, starting or full, a session that it has ended, or a fault of the network. */
const isPassing = (error: unknown) =>
  error instanceof DatabaseError
    ? /^(08(?!P01)|57P0[1235]|53300|25P03)/.test(error.code ?? "") || isPoolersOutage(error)
    : !(error instanceof TypeError || error instanceof RangeError);

/** Called with the cause when an outage begins, and with null when it is over. */
type OnOutage = (cause: Error | null) => void;

export class Link {
  /** When it last came back from an outage. */
  recoveredAt = 0;
  isPooled = false;
  readonly #address: Address;
  readonly #onOutage: OnOutage;
  readonly #turns = new Mutex();
  #client: Client | null = null;
  #connecting: Promise<void> | null = null;
  #lastError = new Error("it was closed");
  #isClosed = false;

  constructor(address: Address, onOutage: OnOutage = () => {}) {
    this.#address = address;
    this.#onOutage = onOutage;
  }

  /** One try. */
  async connect(): Promise<void> {
    const client = new Client({
      ...this.#address.connection,
      fallback_application_name: "autoloop",
      connectionTimeoutMillis: CONNECT_MS,
      query_timeout: REPLY_MS,
      keepAlive: true,
      types: { getTypeParser: (type) => PARSERS[type] ?? types.getTypeParser(type) },
    });
    client.on("error", (error) => this.#drop(client, error));
    try {
      await client.connect();
      // A pooler makes up the process id that it greets with.
      const { rows } = await client.query("select pg_backend_pid() as pid");
      this.isPooled = rows[0].pid !== (client as Client & { processID?: number }).processID;
      await (this.isPooled ? queryPooled(client, "select", []) : client.query(settings("session")));
    } catch (error) {
      this.#drop(client, error as Error);
      throw error;
    }
    this.#client = client;
    if (this.#isClosed) await this.close();
  }

  /** One try, on the connection that there is. Text without values may be several statements, and gives the last result. */
  send(text: string, values: readonly unknown[] = []): Promise<QueryResult> {
    // The driver warns of a query that is sent while another is under way.
    return this.#turns.run(() => this.#send(text, values));
  }

  async #send(text: string, values: readonly unknown[]): Promise<QueryResult> {
    const client = this.#client;
    if (!client) throw new Lost(this.#lastError);
    try {
      const result = await (this.isPooled
        ? queryPooled(client, text, values.map(stored))
        : client.query(text, values.map(stored)));
      return Array.isArray(result) ? result.at(-1) : result;
    } catch (error) {
      if (!isPassing(error)) throw error;
      this.#drop(client, error as Error);
      throw new Lost(this.#lastError);
    }
  }

  /** For what may be done twice. It waits for as long as the server is away. */
  async patiently<T>(attempt: () => Promise<T>): Promise<T> {
    for (;;) {
      if (!this.#client) {
        this.#connecting ??= this.#reconnect().finally(() => {
          this.#connecting = null;
        });
        await this.#connecting;
      }
      try {
        return await attempt();
      } catch (error) {
        if (!(error instanceof Lost)) throw error;
      }
    }
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    const client = this.#client;
    this.#client = null;
    await client?.end();
  }

  async #reconnect(): Promise<void> {
    for (let tries = 0; !this.#isClosed; tries++) {
      try {
        await this.connect();
        if (tries === 0) return;
        this.recoveredAt = Date.now();
        return this.#onOutage(null);
      } catch (error) {
        if (!isPassing(error)) throw problemOf(error, this.#address);
        if (tries === 0) this.#onOutage(error as Error);
        await pause(Math.min(50 * 2 ** tries, LONGEST_PAUSE_MS));
      }
    }
    throw new Error("the journal has been closed");
  }

  #drop(client: Client, error: Error): void {
    if (this.#client === client) [this.#client, this.#lastError] = [null, error];
    client.connection.stream.destroy();
  }
}
