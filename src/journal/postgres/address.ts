/** The database's URL, and what to say when it does not work. Nothing said here holds its password. */
import { badInput, brokenEnvironment } from "../../host/errors.js";

export type Address = { url: string; label: string };

export function addressOf(url: string): Address {
  // The driver takes a user with no host, for a socket that `?host=` names.
  const parts = /^postgres(ql)?:\/\//.test(url) && URL.parse(url.replace("@/", "@localhost/"));
  // With a bare `/`, `?` or `#` in the password, part of it would be taken for the host, and shown.
  if (parts && !parts.hash && !`${parts.pathname}${[...parts.searchParams.keys()]}`.includes("@")) {
    const socket = parts.searchParams.get("host");
    const user = parts.username && `${parts.username}@`;
    return {
      url,
      label: `postgres://${user}${socket ? "" : parts.host}${parts.pathname}${socket ? `?host=${socket}` : ""}`,
    };
  }
  throw badInput(
    "bad_database_url",
    "AUTOLOOP_DATABASE_URL is not a PostgreSQL URL.",
    "Write it as postgres://user:password@host:5432/database, with any / ? # or @ in the password percent-encoded.",
  );
}

const LOGIN = "Check the user and the password in AUTOLOOP_DATABASE_URL, and the server's pg_hba.conf.";

/** By SQLSTATE. */
const NEXT_STEPS: Record<string, string> = {
  "28000": LOGIN,
  "28P01": LOGIN,
  "3D000": "Create it with `createdb`, or correct its name in AUTOLOOP_DATABASE_URL.",
  "25006": "Point AUTOLOOP_DATABASE_URL at the primary server.",
  "42501": "Make that user the owner of the database, or grant it CREATE there.",
  "53300": "Raise the server's max_connections.",
};

export function problemOf(error: unknown, { label }: Address): Error {
  const { code = "", message } = error as NodeJS.ErrnoException;
  // The driver's words for a server that asks for a password when the URL has none.
  const [reason, next] = /client password must be/.test(message)
    ? ["it asks for a password", LOGIN]
    : [message || code, NEXT_STEPS[code]];
  return next
    ? brokenEnvironment("database_refused", `The database ${label} cannot be used: ${reason}.`, next)
    : brokenEnvironment(
        "database_unreachable",
        `The database ${label} cannot be reached: ${reason}.`,
        "Start it, or correct AUTOLOOP_DATABASE_URL. Without that variable, the journal is this machine's own.",
      );
}
