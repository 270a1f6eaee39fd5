import type { Dialect } from "kysely";

/** The driver's settings that the URL stands for. They hold its password. */
export type Connection = { connectionString: string; enableChannelBinding?: boolean };

/** What a journal on PostgreSQL has beside its queries. */
export type Server = {
  /** Its URL without the password. */
  label: string;
  /** For another client of the same database. */
  connection: Connection;
  /** Whether a pooler stands between, so that a session may last no longer than a transaction. */
  isPooled: boolean;
  dialect: Dialect;
  owners: {
    /** Beats for `owner` until it is disposed of. */
    join(owner: string, machine: string): Promise<AsyncDisposable>;
    /** The machine of an owner that has been heard from lately, or null. */
    heardOn(owner: string): Promise<string | null>;
    close(): Promise<void>;
  };
  /** A query that gives a row once the journal's tables exist. */
  hasFormat: string;
  /** The statements of migrations, as this server needs them. */
  statements(pending: string[], isNew: boolean): Promise<string[]>;
  /** For an error in opening it. */
  explain(error: Error): Error;
};
