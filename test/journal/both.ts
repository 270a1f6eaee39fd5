/** Tests that run on each database. */
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { type Journal, withJournal } from "../../src/journal/journal.js";
import { journalEnv, POSTGRES } from "../support/postgres.js";
import { needs, test } from "../support/project.js";

type Name = "sqlite" | "postgres";

export const onPostgres = (title: string, body) =>
  test(title, ({ create, skip }) => {
    needs(skip, "PostgreSQL", POSTGRES);
    return body({ create });
  });

/** `create` makes its projects on that database. */
export function onBoth(title: string, body: (context: { create; name: Name }) => Promise<unknown>): void {
  const on =
    (name: Name) =>
    ({ create }) =>
      body({ name, create: (setup) => create({ database: name, ...setup }) });
  test(`sqlite: ${title}`, ({ create }) => on("sqlite")({ create }));
  onPostgres(`postgres: ${title}`, on("postgres"));
}

/** As a machine of its own, with a connection of its own. */
export async function inJournal<T>(env: Record<string, string>, use: (journal: Journal) => Promise<T>): Promise<T> {
  const home = mkdtempSync(join(tmpdir(), "autoloop-journal-"));
  return withJournal({ home, env }, use).finally(() => rmSync(home, { recursive: true }));
}

export const inBothJournals = (title: string, use: (journal: Journal) => Promise<unknown>) =>
  onBoth(title, ({ name }) => inJournal(journalEnv(name), use));

export const STARTED = {
  type: "run.started",
  spec: {
    workflow: { kind: "loop", preset: null },
    goal: "Goal",
    dir: "/p",
    checkout: "/p",
    agent: { name: "command" },
    limits: { maxIterations: 1 },
  },
};

export const guidance = (text: string) => ({ type: "guidance.added", text });
