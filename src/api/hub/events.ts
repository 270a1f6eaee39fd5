/** Sending the hub an event. */

import { readIncoming } from "../../core/incoming.js";
import { badInput } from "../../host/errors.js";
import { didYouMean } from "../../host/suggest.js";
import { readHubConfig } from "../../hub/config.js";
import { type Ingested, ingest } from "../../hub/ingest.js";
import type { Incoming } from "../../hub/job.js";
import { isPaused } from "../../hub/policy.js";
import { isTrusted, rulesFor } from "../../hub/rules/matching.js";
import type { Rules } from "../../hub/rules/rules.js";
import { sha256 } from "../../hub/secrets.js";
import { ruleStates } from "../../hub/threads.js";
import type { Journal } from "../../journal/journal.js";
import { liveKey } from "../../journal/keys.js";
import { type Place, personsPlace, placeOf, type WatchOptions } from "../drive/options.js";
import { type Acted, rulesInForce, withHub } from "./acting.js";
import { adoptKeys } from "./keys.js";

export function eventFrom(given: object): Incoming {
  try {
    return readIncoming(given);
  } catch (error) {
    throw badInput("bad_event", (error as Error).message, "`autoloop help emit` lists the flags.");
  }
}
export type NewEvent = Pick<Incoming, "type"> &
  Partial<Pick<Incoming, "id" | "subject" | "summary" | "detail" | "link">>;

export type SendOptions = WatchOptions & {
  /** Default: the source in config.json, or `local`. `key` names one by its key. */
  source?: string;
  key?: string;
  /** Says what would become of it, and stores nothing. */
  dryRun?: boolean;
};

/** `event` is null for a dry run. */
export type Sent = Omit<Ingested, "event"> & { event: number | null; id: string; source: string };

export async function sendEvent(given: NewEvent, options: SendOptions = {}): Promise<Acted<Sent>> {
  const place = options.dryRun ? placeOf(options) : personsPlace(options, "emit");
  const event = eventFrom({ ...given, id: given.id ?? crypto.randomUUID() });
  return withHub(place, async (journal): Promise<Sent> => {
    const rules = await rulesInForce(journal, place, options);
    const source = await sourceOf(journal, rules, place, options);
    const from = { id: event.id, source };
    if (!options.dryRun)
      return { ...((await ingest(journal.database, rules, source, [event]))[0] as Ingested), ...from };
    const names = rulesFor(rules, source, event).map(({ name }) => name);
    const unstored = { event: null, duplicate: false, ...from };
    if (names.length > 0 && !isTrusted(rules, source, event))
      return { ...unstored, routed: [], paused: [], refused: "untrusted" };
    const states = await ruleStates(journal.database);
    const paused = names.filter((name) => isPaused(states.get(name), Date.now()));
    return { ...unstored, routed: names.filter((name) => !paused.includes(name)), paused };
  });
}

async function sourceOf(journal: Journal, { sources }: Rules, { env }: Place, { source, key }: SendOptions) {
  const config = readHubConfig(env);
  let name = source ?? config.source.name;
  if (key !== undefined) {
    await adoptKeys(journal, config);
    const found = await liveKey(journal.database, sha256(key));
    if (found?.kind !== "source" || (source ?? found.name) !== found.name)
      throw badInput(
        "unknown_key",
        `That is not the key of ${source ?? "a source"}.`,
        "`autoloop key list` shows who has one.",
      );
    name = found.name;
  }
  if (Object.hasOwn(sources, name)) return name;
  const known = Object.keys(sources);
  throw badInput(
    "unknown_source",
    `The rules have no source "${name}".`,
    didYouMean(name, known, `Use --source with one of: ${known.join(", ")}.`),
  );
}
