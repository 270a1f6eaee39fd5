import { pause } from "../../host/clock.js";
import { badInput } from "../../host/errors.js";
import { didYouMean } from "../../host/suggest.js";
import { rulesPath } from "../../hub/config.js";
import { hasHub, isHubRunning, listHubs } from "../../hub/presence.js";
import { readRules } from "../../hub/rules/file.js";
import type { Rules } from "../../hub/rules/rules.js";
import { storedRules } from "../../hub/rules/stored.js";
import { type Journal, withJournal } from "../../journal/journal.js";
import { machineOf } from "../../journal/machine.js";
import { warnerOf } from "../drive/listener.js";
import type { Place, WatchOptions } from "../drive/options.js";

const RELOAD_PATIENCE_MS = 3_000;
const LONGEST_REASON_CHARS = 1_000;

/** Without a hub, what was asked for is stored and waits for one. */
export type Acted<T> = T & { hubRunning: boolean };

export const withHub = <T>({ home, env }: Place, work: (journal: Journal) => Promise<T>): Promise<Acted<T>> =>
  withJournal({ home, env }, async (journal) => ({ ...(await work(journal)), hubRunning: await hasHub(journal) }));

/** The rules that the hub goes by, or would if it were started. */
export async function rulesInForce(journal: Journal, place: Place, options: WatchOptions): Promise<Rules> {
  const { database, home } = journal;
  const leader = (await listHubs(journal)).find(({ leads }) => leads);
  const leaders = leader && leader.machine !== machineOf(home) && (await storedRules(database));
  if (leaders) return leaders;
  let rules: Rules;
  try {
    ({ rules } = readRules(rulesPath(place.env), place.env));
  } catch (error) {
    const lastGood = await storedRules(database);
    if (!lastGood) throw error;
    warnerOf(options)("The rules file cannot be used, so the last good rules count. `autoloop check` says why.");
    return lastGood;
  }
  // A hub cancels the work of a rule that it does not know, so it is given time to read a file that was just saved.
  for (const deadline = Date.now() + RELOAD_PATIENCE_MS; isHubRunning(home); await pause(20)) {
    const loaded = await storedRules(database);
    if (loaded && (loaded.version === rules.version || Date.now() > deadline)) return loaded;
    if (Date.now() > deadline) break;
  }
  return rules;
}

export function requireRule({ rules, elsewhere }: Rules, name: string, alsoElsewhere = false): void {
  const names = [...rules, ...(alsoElsewhere ? elsewhere : [])].map((rule) => rule.name);
  if (names.includes(name)) return;
  throw badInput(
    "unknown_rule",
    `There is no rule "${name}".`,
    didYouMean(name, names, "`autoloop rules` lists them."),
  );
}

export function reasonOf(text: string): string {
  if (text.trim() !== "" && text.length <= LONGEST_REASON_CHARS) return text.trim();
  throw badInput("bad_reason", `A reason must have from 1 to ${LONGEST_REASON_CHARS} characters.`, "Say briefly why.");
}
