/** The database's URL, and what to say when it does not work. Nothing said here holds its password. */
import { badInput, brokenEnvironment } from "../../host/errors.js";
import type { Connection } from "../server.js";

/** `connection` is for the driver. With `plain`, the server need not have TLS. */
export type Address = { label: string; connection: Connection; plain?: Connection };

const SSL_MODES = ["disable", "allow", "prefer", "require", "verify-ca", "verify-full"];

/** TLS is asked for in psql's words, which the driver would otherwise all take for `verify-full`. */
function connectionsOf(url: string, query: URLSearchParams): Omit<Address, "label"> {
  const isSystem = query.get("sslrootcert") === "system";
  const mode = isSystem ? "verify-full" : query.get("sslmode")?.replace("no-verify", "require");
  if (!mode) return { connection: { connectionString: url } };
  if (!SSL_MODES.includes(mode))
    throw badInput(
      "bad_database_url",
      "AUTOLOOP_DATABASE_URL has an unknown sslmode.",
      `Use one of: ${SSL_MODES.join(", ")}.`,
    );
  // Of two parameters with one name, the last counts.
  const as = (sslmode: string) => ({
    connectionString: `${url}&uselibpqcompat=true&sslmode=${sslmode}${isSystem ? "&sslrootcert=" : ""}`,
    enableChannelBinding: /prefer|require/.test(query.get("channel_binding") ?? ""),
  });
  return /allow|prefer/.test(mode) ? { connection: as("prefer"), plain: as("disable") } : { connection: as(mode) };
}

export function addressOf(url: string): Address {
  // The driver takes a user with no host, for a socket that `?host=` names.
  const parts = /^postgres(ql)?:\/\//.test(url) && URL.parse(url.replace("@/", "@localhost/"));
  // With a bare `/`, `?` or `#` in the password, part of it would be taken for the host, and shown.
  if (parts && !parts.hash && !`${parts.pathname}${[...parts.searchParams.keys()]}`.includes("@")) {
    const socket = parts.searchParams.get("host");
    const user = parts.username && `${parts.username}@`;
    return {
      ...connectionsOf(url, parts.searchParams),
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

export const LACKS_TLS = /does not support SSL/;

/** By message, for what the driver or a pooler says, and where a SQLSTATE says too little. The first that fits counts. */
const NEXT_BY_WORDS: [RegExp, string][] = [
  [LACKS_TLS, "Turn on `ssl` on the server, or take sslmode out of AUTOLOOP_DATABASE_URL."],
  [/no encryption|SSL off|SSL required/, `If it wants TLS, add ?sslmode=verify-full or ?sslmode=require. ${LOGIN}`],
  [/certificate's altnames/, "Use the host name that its certificate has, or sslmode=verify-ca."],
  [/certificate (has expired|is not yet valid)/, "Renew the server's certificate, or correct this machine's clock."],
  [/client certificate|certificate required/, "Add sslcert=FILE and sslkey=FILE to AUTOLOOP_DATABASE_URL."],
  [
    /self.signed cert|unable to (verify|get).* cert|requires specifying a CA/,
    "Add sslrootcert=FILE to AUTOLOOP_DATABASE_URL, with the certificate of the authority that signed the server's.",
  ],
  [
    /^E[A-Z]+: .*, (open|read)/,
    "Put the file that sslrootcert, sslcert or sslkey names on this machine, or correct its path.",
  ],
  [/authentication failed/, LOGIN],
  [
    /permission denied for (table|schema)|relation "format" does not exist/,
    "Another role owns autoloop's tables there. Give every machine that role's login.",
  ],
  [/Query read timeout|query_wait_timeout|max_client_conn/, "If it is behind a pooler, give that more connections."],
  [/statement pooling/, "Set the pooler's pool_mode to session or transaction."],
];

/** Less the driver's warning and Node's advice on its own flags, which are not for our users. */
export const reasonOf = ({ message, code }: NodeJS.ErrnoException) =>
  message.replace(/^SECURITY WARNING: |(?<=sslrootcert)\. .*|; if the root CA .*/g, "") || code;

export function problemOf(error: unknown, { label }: Address): Error {
  const { code = "", message } = error as NodeJS.ErrnoException;
  // The driver's words for a server that asks for a password when the URL has none.
  const [reason, next] = /client password must be/.test(message)
    ? ["it asks for a password", LOGIN]
    : [reasonOf(error as Error), NEXT_BY_WORDS.find(([words]) => words.test(message))?.[1] ?? NEXT_STEPS[code]];
  return next
    ? brokenEnvironment("database_refused", `The database ${label} cannot be used: ${reason}.`, next)
    : brokenEnvironment(
        "database_unreachable",
        `The database ${label} cannot be reached: ${reason}.`,
        "Start it, or correct AUTOLOOP_DATABASE_URL. Without that variable, the journal is this machine's own.",
      );
}
