/** The variables that put the journal on PostgreSQL. They hold the login to everybody's runs, so few processes inherit them. */
import { readFileSync } from "node:fs";
import { badInput, brokenEnvironment } from "./errors.js";
import { orElse } from "./files.js";
import { homeDir } from "./home.js";

type Env = NodeJS.ProcessEnv;

/** Null if the journal is the file in `home`. */
export function databaseUrl({ home, env }: { home: string; env: Env }): string | null {
  const { AUTOLOOP_DATABASE_URL: url, AUTOLOOP_DATABASE_URL_FILE: file } = env;
  if (url) return url;
  if (file) {
    const written = orElse("", () => readFileSync(file, "utf8").trim());
    if (written) return written;
    const message = "AUTOLOOP_DATABASE_URL_FILE names a file that is empty or cannot be read.";
    throw badInput("bad_database_url", message, "Give the path of a file that holds the database's URL.");
  }
  if (env.AUTOLOOP_SHARED_HOME !== home) return null;
  // The file would seem an empty journal, and nobody would read what was written there.
  throw brokenEnvironment(
    "database_withheld",
    "The journal is on PostgreSQL, and agents and checks are not given its login.",
    "In a round, use `emit`, `ask`, `task` and `memory`, a notice in your last message, and the file that AUTOLOOP_CONTEXT names.",
  );
}

export function withoutDatabase(env: Env): Env {
  if (!env.AUTOLOOP_DATABASE_URL && !env.AUTOLOOP_DATABASE_URL_FILE) return env;
  const { AUTOLOOP_DATABASE_URL, AUTOLOOP_DATABASE_URL_FILE, ...rest } = env;
  return { ...rest, AUTOLOOP_SHARED_HOME: homeDir(env) };
}

/** An event of the process, since each file of the bundle has its own copy of a module. */
const NEWS = "autoloop:database";
const events: NodeJS.EventEmitter = process;

/** That an outage has begun or ended. */
export const tellOfDatabase = (news: string) => void events.emit(NEWS, news);
export const onNewsOfDatabase = (listener: (news: string) => void) => void events.on(NEWS, listener);
