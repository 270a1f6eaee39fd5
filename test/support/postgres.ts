/** PostgreSQL servers of the tests' own, on loopback. Each ends with the process that started it, however that ends. */
import { execFileSync, spawn } from "node:child_process";
import { chownSync, existsSync, globSync, mkdtempSync, writeFileSync } from "node:fs";
import type { Socket } from "node:net";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";

const FOLDERS = [
  ...globSync("/usr/lib/postgresql/*/bin").sort().reverse(),
  ...(process.env.PATH ?? "").split(delimiter),
];

/** The folder of its programs, if it is installed. */
export const POSTGRES = FOLDERS.find((folder) => existsSync(join(folder, "initdb")));

export const PASSWORD = "Tr0ub4dor-horse-91x";

/** `TEST_DATABASE=postgres` moves every test's journal there. */
export const TEST_DATABASE = process.env.TEST_DATABASE === "postgres" ? "postgres" : "sqlite";

const program = (name: string) => join(POSTGRES ?? "", name);

/** PostgreSQL refuses to run as root. */
export function unprivileged() {
  const idOf = (flag: string) => Number(execFileSync("id", [flag, "nobody"]));
  return process.getuid?.() === 0 ? { uid: idOf("-u"), gid: idOf("-g") } : null;
}

/** What the statements print: a row a line. */
export const psql = (url: string, statements: string) =>
  execFileSync(program("psql"), ["-XqAt", "-v", "ON_ERROR_STOP=1", url], {
    env: { PGOPTIONS: "-c search_path=autoloop", PGCLIENTENCODING: "UTF8" },
    input: statements,
    encoding: "utf8",
    stdio: "pipe",
    maxBuffer: 2 ** 30,
  }).trim();

export type Cluster = ReturnType<typeof startCluster>;

/** `settings` are lines of postgresql.conf. */
export function startCluster(...settings: string[]) {
  const user = unprivileged();
  const folder = mkdtempSync(join(user ? "/tmp" : tmpdir(), "autoloop-postgres-"));
  if (user) chownSync(folder, user.uid, user.gid);
  const options = { ...user, cwd: folder, env: { PATH: "/usr/bin:/bin", LC_ALL: "C", PGDATA: join(folder, "data") } };
  const run = (name: string, ...args: string[]) =>
    void execFileSync(program(name), args, { ...options, stdio: "pipe" });

  const tidy = 'cat; "$0" stop -m immediate; rm -rf "$1"';
  const watchdog = spawn("sh", ["-c", tidy, program("pg_ctl"), folder], {
    ...options,
    detached: true,
    stdio: ["pipe", "ignore", "ignore"],
  });
  watchdog.unref();
  (watchdog.stdin as Socket).unref();

  writeFileSync(join(folder, "password"), PASSWORD, { mode: 0o644 });
  run("initdb", "--no-sync", "--username=autoloop", "--auth=scram-sha-256", "--pwfile=password", "--encoding=UTF8");
  const lines = [
    "listen_addresses = '127.0.0.1'",
    "unix_socket_directories = ''",
    "shared_buffers = 32MB",
    ...settings,
  ];
  writeFileSync(join(folder, "data/postgresql.auto.conf"), `${lines.join("\n")}\n`);

  let [port, databases] = [0, 0];
  const start = () => run("pg_ctl", "start", "--log=log", `--options=-p ${port}`);
  for (let tries = 1; ; tries++) {
    // Below the ports that the system hands out, so that none takes it during a restart.
    port = 15_000 + Math.floor(Math.random() * 15_000);
    try {
      start();
      break;
    } catch (error) {
      if (tries === 5) throw error;
    }
  }
  const urlOf = (database: string) => `postgres://autoloop:${PASSWORD}@127.0.0.1:${port}/${database}`;
  /** `immediate` is a crash: the next start recovers from the log. */
  const stop = (mode: "fast" | "immediate" = "fast") => run("pg_ctl", "stop", `--mode=${mode}`);
  return {
    port,
    /** Makes an empty database, and gives its URL. */
    createDatabase(options = "") {
      const name = `journal_${++databases}`;
      psql(urlOf("postgres"), `create database ${name} ${options}`);
      return urlOf(name);
    },
    start,
    stop,
    restart(mode?: "fast" | "immediate") {
      stop(mode);
      start();
    },
    [Symbol.dispose]: () => void watchdog.stdin?.end(),
  };
}

let common: Cluster | undefined;

/** The URL of an empty database, on a server that this file's tests share and never stop. */
export function freshDatabase(options?: string): string {
  common ??= startCluster("fsync = off", "max_connections = 300");
  return common.createDatabase(options);
}

/** The variables that put a new journal on that database. */
export const journalEnv = (database: string = TEST_DATABASE): Record<string, string> =>
  database === "postgres" ? { AUTOLOOP_DATABASE_URL: freshDatabase() } : {};
