/** A first taste: an agent asks, exits, and goes on in the same conversation once it is answered. */
import { join } from "node:path";
import { pause } from "../../host/clock.js";
import { brokenEnvironment } from "../../host/errors.js";
import { privateDir } from "../../host/home.js";
import { type Card, cardOf } from "../../hub/card.js";
import { readHubConfig } from "../../hub/config.js";
import { isHubRunning } from "../../hub/presence.js";
import { storedRules } from "../../hub/rules/stored.js";
import { withJournal } from "../../journal/journal.js";
import { Git } from "../../workspace/git.js";
import { run } from "../drive/goal.js";
import { type AgentOptions, personsPlace, placeOf, type WatchOptions } from "../drive/options.js";
import type { RunSummary } from "../runs/summary.js";
import { type Round, roundOf } from "./rounds.js";

export const TRY_EVENT = "try.start";
const PATIENCE_MS = 5 * 60_000;

const GOAL = `Ask a person which colour they like, and then say it back.
This only tries out asking, so read and change no files. If you have no answer yet, run \`autoloop ask "Which colour do you like?" Blue Green\` and end your turn. Once you have it, reply with one sentence that names the colour.`;

/** A foreground run in a scratch folder, which needs no rules and no hub. */
export async function tryAgent(options: WatchOptions & AgentOptions = {}): Promise<RunSummary> {
  const { home, env } = personsPlace(options, "try");
  const cwd = privateDir(join(home, "try"));
  // Or else a home folder that is itself a repository would be the workspace.
  await Git.at(cwd, env).run(["init", "--quiet"]);
  return run(GOAL, { ...options, cwd, review: "off", maxIterations: 3, maxCost: 2, maxRuntime: PATIENCE_MS });
}

/** The running hub's rule that names the trial's event. One that takes every type was not written for it. */
export async function starterRule(): Promise<string | null> {
  const { home, env } = personsPlace({}, "try");
  if (!isHubRunning(home)) return null;
  const { name } = readHubConfig(env).source;
  const rules = await withJournal({ home, env }, ({ database }) => storedRules(database));
  const starter = rules?.rules.find(
    ({ when }) =>
      "source" in when && when.source === name && when.types.some((type) => [TRY_EVENT, "try.*"].includes(type)),
  );
  return starter?.name ?? null;
}

/** Waits for the rule's round that an event, or the answer to a card, has started to end or to fail once. */
export const roundAfter = (
  rule: string,
  cause: { event: number } | { card: number },
): Promise<Round & { cards: Card[] }> =>
  withJournal(placeOf({}), async ({ database, home }) => {
    const newest = database
      .selectFrom("jobs")
      .innerJoin("job_events", "job_events.job", "jobs.id")
      .innerJoin("hub_events", "hub_events.id", "job_events.event")
      .selectAll("jobs")
      .where("rule", "=", rule);
    const started = "event" in cause ? newest.where("event", "=", cause.event) : newest.where("card", "=", cause.card);
    for (const deadline = Date.now() + PATIENCE_MS; Date.now() < deadline && isHubRunning(home); await pause(100)) {
      const job = await started.executeTakeFirst();
      if (!job || (job.finished_at === null && job.error === null)) continue;
      const open = database.selectFrom("cards").selectAll().where("state", "=", "open").where("kind", "=", "ask");
      return { ...roundOf(job), cards: (await open.where("rule", "=", rule).execute()).map(cardOf) };
    }
    throw brokenEnvironment(
      "no_response",
      `The hub did not finish the round of "${rule}".`,
      "`autoloop status` shows where it stands.",
    );
  });
