/** What a person does to the hub. Each works on the journal, and a hub that is running takes it from there. */
import { readIncoming } from "../../core/incoming.js";
import { pause } from "../../host/clock.js";
import { badInput } from "../../host/errors.js";
import { didYouMean } from "../../host/suggest.js";
import type { Card } from "../../hub/card.js";
import { addCard, answerCard, cardById, LONGEST_TELL_CHARS, resolveCard, TELL_KEY } from "../../hub/cards.js";
import { readHubConfig, rulesPath } from "../../hub/config.js";
import * as controls from "../../hub/controls.js";
import { type Ingested, ingest } from "../../hub/ingest.js";
import type { Incoming } from "../../hub/job.js";
import { isPaused } from "../../hub/policy.js";
import { hasHub, isHubRunning, listHubs } from "../../hub/presence.js";
import { readRules } from "../../hub/rules/file.js";
import { isTrusted, rulesFor } from "../../hub/rules/matching.js";
import type { Rules } from "../../hub/rules/rules.js";
import { storedRules } from "../../hub/rules/stored.js";
import { sha256 } from "../../hub/secrets.js";
import { ruleStates } from "../../hub/threads.js";
import { jobOfRun } from "../../journal/cards.js";
import { type Journal, withJournal } from "../../journal/journal.js";
import { liveKey } from "../../journal/keys.js";
import { machineOf } from "../../journal/machine.js";
import type { Answer, Delivered } from "../drive/answer.js";
import { warnerOf } from "../drive/listener.js";
import { type Place, type PlaceOptions, personsPlace, placeOf, type WatchOptions } from "../drive/options.js";
import { timeOf } from "../given-time.js";
import type { RunSummary } from "../runs/summary.js";
import { adoptKeys } from "./keys.js";
import { jobNumbered, type Round, roundOf } from "./rounds.js";

const OWNER = "owner";
const RELOAD_PATIENCE_MS = 3_000;
const STOP_PATIENCE_MS = 60_000;
const LONGEST_REASON_CHARS = 1_000;

/** Without a hub, what was asked for is stored and waits for one. */
export type Acted<T> = T & { hubRunning: boolean };

const act = <T>({ home, env }: Place, work: (journal: Journal) => Promise<T>): Promise<Acted<T>> =>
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

function asInput<T>(code: string, next: string, read: () => T): T {
  try {
    return read();
  } catch (error) {
    throw badInput(code, (error as Error).message, next);
  }
}

const eventOf = (given: object) =>
  asInput("bad_event", "`autoloop help emit` lists the flags.", () => readIncoming(given));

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
  const event = eventOf({ ...given, id: given.id ?? crypto.randomUUID() });
  return act(place, async (journal): Promise<Sent> => {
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

/** `changed` is false for a card that was settled before. */
export type Settled = Acted<{
  outcome: null;
  runId: string | null;
  changed: boolean;
  state: Card["state"];
  card: Card;
}>;

async function settled(journal: Journal, id: number, change: Promise<Pick<Settled, "changed" | "state">>) {
  const result = await change;
  const card = (await cardById(journal.database, id)) as Card;
  return { ...result, outcome: null, runId: card.runId, card };
}

/** Null for the question of a foreground run, which goes on in the process that answers it. */
export async function answerHubCard(
  id: number,
  { option, text }: Answer,
  options: PlaceOptions = {},
): Promise<Settled | null> {
  const place = personsPlace(options, "answer");
  const card = await withJournal(place, ({ database }) => cardById(database, id));
  if (!card || (card.runId && !card.rule)) return null;
  const reply = { choice: option === undefined ? undefined : option - 1, text, by: OWNER };
  return act(place, (journal) => settled(journal, id, answerCard(journal.database, id, reply)));
}

/** Answers any card. A foreground run goes on here, and the work of a rule in the hub. */
export const answer = async (
  id: number,
  reply: Answer,
  options: WatchOptions = {},
): Promise<RunSummary | Delivered | Settled> =>
  (await answerHubCard(id, reply, options)) ?? (await import("../drive/answer.js")).answer(id, reply, options);

function reasonOf(text: string): string {
  if (text.trim() !== "" && text.length <= LONGEST_REASON_CHARS) return text.trim();
  throw badInput("bad_reason", `A reason must have from 1 to ${LONGEST_REASON_CHARS} characters.`, "Say briefly why.");
}

/** Closes a card, and wakes nobody. */
export const resolve = async (id: number, reason: string, options: PlaceOptions = {}): Promise<Settled> =>
  act(personsPlace(options, "resolve"), (journal) =>
    settled(journal, id, resolveCard(journal.database, id, reasonOf(reason))),
  );

/** Cancels a round that is queued or at work, or the run that it parked, and resolves once its processes have gone. */
export const stopRound = async (
  number: number,
  options: PlaceOptions = {},
): Promise<Acted<Round & { stopped: boolean }>> =>
  act(personsPlace(options, "stop"), async (journal) => {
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

/** Something to read, sent once for each key. Its first line is the title. */
export async function tell(key: string, text: string, options: WatchOptions & { task?: string } = {}) {
  const place = placeOf(options);
  if (!TELL_KEY.test(key))
    throw badInput(
      "bad_key",
      `"${key}" cannot be a notice's key.`,
      "Use up to 64 of a-z 0-9 . _ -, as in backup-2030-01-31.",
    );
  if (text.trim() === "" || text.length > LONGEST_TELL_CHARS) {
    const next = `Send it on stdin, as in: echo "The backup is done" | autoloop tell ${key}`;
    throw badInput("bad_notice", `A notice must have from 1 to ${LONGEST_TELL_CHARS} characters.`, next);
  }
  return act(place, async (journal) => {
    const from = options.task === undefined ? { source: readHubConfig(place.env).source.name } : { task: options.task };
    return addCard(journal.database, await rulesInForce(journal, place, options), { ...from, key, text });
  });
}

/** A question, in a receipt's form, from a job that another program schedules. The answer starts a round in its folder. */
export async function askForTask(task: string, question: object, options: WatchOptions = {}) {
  const place = personsPlace(options, "ask --task");
  const { readLastMessage } = await import("../../engine/job-receipt.js");
  const fenced = ["```autoloop", JSON.stringify({ ask: [question] }), "```"].join("\n");
  const { receipt, faults } = readLastMessage(fenced, { prompt: "", eventTexts: [] });
  const [ask] = receipt.ask;
  if (!ask)
    throw badInput(
      "bad_question",
      `The question cannot be used: ${faults.join("; ")}.`,
      "It needs a title, a text and 2 to 5 options.",
    );
  return act(place, async (journal) =>
    addCard(journal.database, await rulesInForce(journal, place, options), { task, ask }),
  );
}

function onRule<T>(
  command: string,
  name: string,
  options: WatchOptions,
  work: (journal: Journal, rules: Rules) => Promise<T>,
) {
  const place = personsPlace(options, `rules ${command}`);
  return act(place, async (journal) => {
    const rules = await rulesInForce(journal, place, options);
    requireRule(rules, name);
    return work(journal, rules);
  });
}

/** Starts a round now, and cuts short a wait for a retry. */
export const runRule = async (name: string, options: WatchOptions & { subject?: string; reason?: string } = {}) =>
  onRule("run", name, options, ({ database }, rules) => {
    const { subject, reason } = options;
    eventOf({ id: "manual", type: "run.manual", subject, detail: reason });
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
