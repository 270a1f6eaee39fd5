/** The hub's rules and rounds, for a caller that has no journal open. */

import { isoOrNull } from "../../host/clock.js";
import { nextFiring } from "../../hub/cron.js";
import { withJournal } from "../../journal/journal.js";
import { type PlaceOptions, placeOf, type WatchOptions } from "../drive/options.js";
import { requireRule, rulesInForce } from "./acting.js";
import { type RoundPage, roundPage } from "./rounds.js";
import { linesOf, type RuleLine } from "./state.js";
import { type WhyStep, why } from "./why.js";

const PAGE_SIZE = 20;

export async function listRules(options: WatchOptions = {}): Promise<RuleLine[]> {
  const place = placeOf(options);
  return withJournal(place, async (journal) => {
    const states = await journal.database.selectFrom("rule_states").selectAll().execute();
    const lines = linesOf(await rulesInForce(journal, place, options), states, Date.now());
    return lines.map((line) => ({ ...line, next: isoOrNull(nextFiring(line.when, Date.now())) }));
  });
}

/** Those that have finished, newest first. A rule that has been removed keeps its rounds. */
export async function rounds(
  options: WatchOptions & { rule?: string; before?: number; limit?: number } = {},
): Promise<RoundPage> {
  const place = placeOf(options);
  const { rule, before, limit = PAGE_SIZE } = options;
  return withJournal(place, async (journal) => {
    const page = await roundPage(journal.database, { rule, before, limit, finished: true });
    if (rule !== undefined && before === undefined && page.runs.length === 0)
      requireRule(await rulesInForce(journal, place, options), rule, true);
    return page;
  });
}

export const whyRound = async (number: number, options: PlaceOptions = {}): Promise<WhyStep[]> =>
  withJournal(placeOf(options), (journal) => why(journal, number));
