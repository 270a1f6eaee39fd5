/** What agents are doing, read from the output that they save as they go. So it holds whichever process drives them. */

import { statSync } from "node:fs";
import { stripVTControlCharacters } from "node:util";
import { adapterOf } from "../../agents/table.js";
import { oneLine } from "../../core/format.js";
import type { RunSpec } from "../../core/spec.js";
import { orElse, readEnd } from "../../host/files.js";
import { callFile } from "../../host/home.js";
import type { Journal } from "../../journal/journal.js";
import { withLife } from "../../journal/lease.js";
import { loadRun } from "../../journal/log.js";
import { revisionOf } from "../../journal/revision.js";
import { membersOf } from "../fleet/members.js";

const READ_BYTES = 2 ** 19;
const [MOST_STEPS, LIVE_STEPS, MOST_WATCHED] = [200, 8, 200];

/** The whole lines among a file's last bytes, without colour codes. Empty if it is missing. */
export function tailOf(file: string, bytes: number): string {
  const end = orElse(null, () => readEnd(file, bytes));
  const text = stripVTControlCharacters(end?.text ?? "");
  return end?.isCut ? `…\n${text.slice(text.indexOf("\n") + 1)}` : text;
}

/** `agent` is the row of the agent table that took it, which the first release did not record. */
type Turn = { call: number; agent: string | null };

/** A round's latest steps, oldest first: what its adapter makes of its stream, or else the lines that it printed. */
export function stepsOf(home: string, runId: string, { call, agent: name }: Turn, spec: RunSpec): string[] {
  const agent = { ...spec.agent, name: name ?? spec.agent.name };
  const adapter = adapterOf(agent.name);
  const linesIn = (kind: "stdout" | "stderr") => tailOf(callFile(home, runId, call, kind), READ_BYTES).split("\n");
  const latest = (steps: string[]) =>
    steps
      .filter((step, at) => step.trim() !== "" && step !== steps[at - 1])
      .slice(-MOST_STEPS)
      .map((step) => oneLine(step, 200));
  if (!adapter.can.stream) return latest([...linesIn("stderr"), ...linesIn("stdout")]);
  const unstarted = { readOnly: true, resume: null, budgetUsd: null, outboxDir: "", usageFile: "" };
  const reader = adapter.reader({ ...unstarted, agent, dir: spec.dir, env: {} });
  const steps: string[] = [];
  for (const line of linesIn("stdout")) {
    reader.line(line);
    const { activity, openTools } = reader.progress;
    // Some agents send a message a few words at a time.
    if (openTools === 0 && activity.startsWith(steps.at(-1) ?? "")) steps.pop();
    steps.push(activity);
  }
  return latest(steps);
}

/** The latest steps of each round in progress, by run. */
export type Activity = Record<string, string[]>;

/** `mark` differs whenever a view might. An output is read again only once it has grown. */
export function pulseTaker(journal: Journal): () => Promise<{ mark: string; activity: Activity }> {
  const { database, home } = journal;
  let known = new Map<string, { size: string; steps: string[] }>();
  return async () => {
    const revision = await revisionOf(journal);
    const open = await database
      .selectFrom("runs")
      .leftJoin("rounds", (on) => on.onRef("run_id", "=", "id").onRef("call", "=", "calls"))
      .select(["id", "calls", "active_role", "lease_owner", "rounds.agent"])
      .where("outcome", "is", null)
      .orderBy("created_at", "desc")
      .limit(MOST_WATCHED)
      .execute();
    // An engine that dies writes nothing to say so.
    const alive = (await withLife(journal, open)).filter((run) => run.alive);
    const now: typeof known = new Map();
    for (const { id, calls: call, agent } of alive.filter(({ active_role }) => active_role)) {
      const sizeOf = (kind: "stdout" | "stderr") => orElse(0, () => statSync(callFile(home, id, call, kind)).size);
      const [size, before] = [`${call} ${sizeOf("stdout")} ${sizeOf("stderr")}`, known.get(id)];
      const steps =
        before?.size === size
          ? before.steps
          : stepsOf(home, id, { call, agent }, (await loadRun(database, id)).state.spec).slice(-LIVE_STEPS);
      now.set(id, { size, steps });
    }
    known = now;
    const activity = Object.fromEntries([...now].map(([id, { steps }]) => [id, steps]));
    const { hubs, workers } = await membersOf(journal);
    const members = hubs.length + workers.filter(({ state }) => state !== "lost").length;
    return { mark: `${revision} ${alive.length} ${members}`, activity };
  };
}
