import type { Dialect } from "kysely";

/** What a journal on PostgreSQL has beside its queries. */
export type Server = {
  /** Its URL without the password. */
  label: string;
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
