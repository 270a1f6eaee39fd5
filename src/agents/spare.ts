/** An agent's process that is started before its round, and waits for the prompt. */
import { existsSync, globSync, statSync } from "node:fs";
import { resolve } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { orElse } from "../host/files.js";
import type { Started, Supervisor } from "../host/supervisor.js";
import type { Launch } from "./adapter.js";
import { hasOwnArgs } from "./flags.js";
import { readSmallFile } from "./folders.js";
import { processFor } from "./launch.js";

/** Such a hook would run for a round that may never come, and tell of the project as it was. */
const START_HOOK = /"?sessionStart"?\s*[:\]]/i;

export type Spare = {
  started: Started;
  greeting: object[];
  /** Whether it is the very process that this round would start. */
  fits(launch: Launch): boolean;
};

/** Null when this agent cannot wait safely. What the user's own arguments do at start-up is not known. */
export function startSpare(supervisor: Supervisor, expected: Launch): Spare | null {
  const { adapter, launch, start, ahead } = processFor(expected, "");
  if (!ahead || !launch.isGenuine || launch.resume || hasOwnArgs(launch.agent, adapter.bypassFlag)) return null;
  // Most of the folders are not there, and a pattern is slow to compile.
  const mayMatch = (pattern: string) => existsSync(resolve(launch.dir, pattern.replace(/[^/]*[*{].*/s, "")));
  const files = () =>
    globSync(ahead.settings.filter(mayMatch), { cwd: launch.dir }).map((path) => resolve(launch.dir, path));
  const versions = () => files().map((file) => [file, orElse(0, () => statSync(file).mtimeMs)]);
  if (files().some((file) => /\.(?:json|toml)$/.test(file) && START_HOOK.test(readSmallFile(file)))) return null;

  const read = versions();
  const started = supervisor.start({ ...start, stdin: "" });
  for (const message of ahead.greeting) started.child.stdin?.write(`${JSON.stringify(message)}\n`);
  return {
    started,
    greeting: ahead.greeting,
    fits(actual) {
      // The engine holds a round to its exact budget. A CLI's own cap only backs that up, so it need only be near.
      const [left, given] = [actual.budgetUsd, launch.budgetUsd];
      const budgetUsd = left !== null && given !== null && left <= given && left >= given / 2 ? given : left;
      const { pid, exitCode, signalCode } = started.child;
      const isAlive = pid !== undefined && exitCode === null && signalCode === null;
      return (
        isAlive &&
        isDeepStrictEqual(processFor({ ...actual, budgetUsd }, "").start, start) &&
        isDeepStrictEqual(versions(), read)
      );
    },
  };
}
