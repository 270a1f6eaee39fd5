/** Starting, pausing and stopping the work of the hub's rules. */

import { pause } from "../../host/clock.js";
import * as controls from "../../hub/controls.js";
import { hasHub } from "../../hub/presence.js";
import type { Rules } from "../../hub/rules/rules.js";
import { jobOfRun } from "../../journal/cards.js";
import type { Journal } from "../../journal/journal.js";
import { type PlaceOptions, personsPlace, type WatchOptions } from "../drive/options.js";
import { timeOf } from "../given-time.js";
import { type Acted, reasonOf, requireRule, rulesInForce, withHub } from "./acting.js";
import { eventFrom } from "./events.js";
import { jobNumbered, type Round, roundOf } from "./rounds.js";

const STOP_PATIENCE_MS = 60_000;
/** Cancels a round that is queued or at work, or the run that it parked, and resolves once its processes have gone. */
export const stopRound = async (
  number: number,
  options: PlaceOptions = {},
): Promise<Acted<Round & { stopped: boolean }>> =>
  withHub(personsPlace(options, "stop"), async (journal) => {
    const { database } = journal;
    let { changed } = await controls.cancelJob(database, number);
    const { outcome, run_id } = await jobNumbered(database, number);
    if (outcome === "waiting" && run_id && (await jobOfRun(database, run_id))?.id === number)
      changed = (await (await import("../drive/steer.js")).stop(run_id, options)).stopped;
    for (const deadline = Date.now() + STOP_PATIENCE_MS; ; await pause(20)) {
      const job = await jobNumbered(database, number);
      if (job.state !== "claimed" || !(await hasHub(journal)) || Date.now() > deadline)
        return { ...roundOf(job), stopped: changed };
    }
  });

function onRule<T>(
  command: string,
  name: string,
  options: WatchOptions,
  work: (journal: Journal, rules: Rules) => Promise<T>,
) {
  const place = personsPlace(options, `rules ${command}`);
  return withHub(place, async (journal) => {
    const rules = await rulesInForce(journal, place, options);
    requireRule(rules, name);
    return work(journal, rules);
  });
}

/** Starts a round now, and cuts short a wait for a retry. */
export const runRule = async (name: string, options: WatchOptions & { subject?: string; reason?: string } = {}) =>
  onRule("run", name, options, ({ database }, rules) => {
    const { subject, reason } = options;
    eventFrom({ id: "manual", type: "run.manual", subject, detail: reason });
    return controls.runRule(database, rules, name, { subject, reason });
  });

/** `until` is a time, or a duration from now such as "2h". */
export const pauseRule = async (name: string, options: WatchOptions & { reason?: string; until?: string } = {}) =>
  onRule("pause", name, options, ({ database }, rules) => {
    const reason = options.reason === undefined ? null : reasonOf(options.reason);
    const until = options.until === undefined ? null : timeOf(options.until, 1);
    return controls.pauseRule(database, rules, name, { reason, until });
  });

export const resumeRule = async (name: string, options: WatchOptions = {}) =>
  onRule("resume", name, options, ({ database }, rules) => controls.resumeRule(database, rules, name));

/** `since` is a time, or how long ago. */
export const replayRule = async (name: string, since: string, options: WatchOptions = {}) =>
  onRule("replay", name, options, ({ database }, rules) =>
    controls.replayRule(database, rules, name, timeOf(since, -1)),
  );
