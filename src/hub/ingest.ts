/** Storing events and routing them. A batch costs a few statements, however many events it holds. */
import { type Selectable, sql } from "kysely";
import { compiledOnce } from "../journal/compiled.js";
import { recordArrivals } from "../journal/facts.js";
import type { Depth, JobRow } from "../journal/hub-tables.js";
import type { Database, Tables } from "../journal/schema.js";
import { atomically } from "../journal/transaction.js";
import type { Incoming } from "./job.js";
import { alert } from "./notices.js";
import { deeper, FRESH, isPaused, isTooDeep, laneOf, MOST_CHAIN_EVENTS, MOST_HOPS, MOST_WAKES } from "./policy.js";
import { isTrusted, rulesFor } from "./rules/matching.js";
import type { Rule, Rules } from "./rules/rules.js";
import { type Batch, enqueue, jobById, type Moment, ruleStates, type Step, type Thread, threadOf } from "./threads.js";

/** Each size of insert is prepared once and kept, so there are few sizes. */
const ROWS_AN_INSERT = 64;

/** The peer's reply. `refused` says why an event that was stored started nothing. */
export type Ingested = {
  event: number;
  duplicate: boolean;
  routed: string[];
  paused: string[];
  refused?: "untrusted" | "fused";
};

/** `isOwn` marks the engine's word, which needs no sender. */
export type Arrival = { source: string; event: Incoming; isOwn?: boolean };

type EventRow = Selectable<Tables["hub_events"]>;
type NewEvent = Pick<EventRow, "fate"> &
  Partial<Pick<EventRow, "card" | "timer">> & { source: string; event: Incoming; routed: string[]; paused: string[] };

export const ingest = (database: Database, rules: Rules, source: string, events: Incoming[], now = Date.now()) =>
  atomically(database, (transaction) =>
    route(
      { database: transaction, rules, now },
      events.map((event) => ({ source, event })),
    ),
  );

/** With `emitter`, the events are that job's, and one hop further on than it. */
export async function route(step: Step, arrivals: Arrival[], emitter?: JobRow): Promise<Ingested[]> {
  const { database, rules, now } = step;
  const states = await ruleStates(database);
  const inherited = emitter && { hops: emitter.hops + 1, wakes: emitter.wakes, chain: emitter.chain ?? emitter.id };
  const isSpent = await isChainSpent(database, inherited?.chain ?? null);
  const planned = arrivals.map(({ source, event: given, isOwn }) => {
    const depth = inherited ?? (given.hops === 0 ? FRESH : { ...FRESH, hops: given.hops });
    const event = inherited ? { ...given, hops: depth.hops } : given;
    const matched = rulesFor(rules, source, event);
    const isUntrusted = matched.length > 0 && !isOwn && !isTrusted(rules, source, event);
    const isFused = isTooDeep(depth) || (isSpent && matched.length > 0);
    const refused = isUntrusted ? "untrusted" : isFused ? "fused" : null;
    const taking = refused ? [] : matched.filter(({ name }) => !isPaused(states.get(name), now));
    const paused = refused ? [] : namesOf(matched.filter((rule) => !taking.includes(rule)));
    const fate = refused ?? (taking.length > 0 ? "routed" : paused.length > 0 ? "skipped" : "unrouted");
    return { source, event, depth, taking, routed: namesOf(taking), paused, fate } as const;
  });
  const stored = await store(step, planned);

  const batches = new Map<string, { thread: Thread; batch: Batch }>();
  let started = 0;
  let index = 0;
  for (const { source, event, depth, taking, paused, fate } of planned) {
    const { event: id, duplicate } = stored[index++] as Ingested;
    if (duplicate || fate === "unrouted") continue;
    if (fate === "fused") await blowFuse(step, depth, `"${event.type}" from ${source}`);
    for (const rule of paused) await database.insertInto("skipped").values({ rule, event: id, at: now }).execute();
    for (const rule of taking) {
      const lane = laneOf(rule, event.subject);
      const key = `${lane} ${rule.name}`;
      const entry = batches.get(key) ?? {
        thread: threadOf(rule, lane),
        batch: { events: [], source, depth, debounceMs: rule.debounceMs },
      };
      batches.set(key, entry);
      entry.batch.events.push(id);
      entry.batch.depth = deeper(entry.batch.depth, depth);
      if (entry.batch.source !== source) entry.batch.source = null;
      started++;
    }
  }
  for (const { thread, batch } of batches.values()) await enqueue(step, thread, batch);
  await chargeChain(database, inherited?.chain ?? null, started);
  return stored;
}

const namesOf = (rules: Rule[]) => rules.map(({ name }) => name);

const inRowsOf = <T>(size: number, all: T[]) =>
  Array.from({ length: Math.ceil(all.length / size) }, (_, row) => all.slice(row * size, (row + 1) * size));

const COLUMNS = ["source", "key", "data", "received_at", "fate", "routed", "paused", "card", "timer"] as const;

/** Takes the values of `COLUMNS`, row after row, and returns the events that are new. */
const insertEvents = compiledOnce((database, values: unknown[]) => {
  const rows = inRowsOf(COLUMNS.length, values).map((row) => sql`(${sql.join(row)})`);
  return database
    .insertInto("hub_events")
    .columns(COLUMNS)
    .expression(sql`values ${sql.join(rows)}`)
    .onConflict((conflict) => conflict.columns(["source", "key"]).doNothing())
    .returning("id");
});

/** Takes a source and a key for each. */
const storedEvents = compiledOnce((database, names: string[]) =>
  database
    .selectFrom("hub_events")
    .select(["id", "source", "key", "fate", "routed", "paused"])
    .where((is) => is.or(inRowsOf(2, names).map(([source, key]) => is.and({ source, key })))),
);

const listed = (names: string[]) => (names.length === 0 ? "[]" : JSON.stringify(names));

/** One reply an event, in order. A repeat gets the reply of the first. */
async function store({ database, now }: Moment, all: NewEvent[]): Promise<Ingested[]> {
  const replies: Ingested[] = [];
  for (const events of inRowsOf(ROWS_AN_INSERT, all)) {
    const values: unknown[] = [];
    for (const { source, event, fate, routed, paused, card = null, timer = null } of events)
      values.push(source, event.id, JSON.stringify(event), now, fate, listed(routed), listed(paused), card, timer);
    const fresh = (await insertEvents(database, values)).map(({ id }) => id).sort((a, b) => a - b);
    if (fresh.length > 0) await recordArrivals(database, fresh);
    // Ids rise in the order of the rows.
    if (fresh.length === events.length)
      replies.push(...events.map((given, at) => replyOf(fresh[at] as number, false, given)));
    else replies.push(...(await repliesWithRepeats(database, events, new Set(fresh))));
  }
  return replies;
}

const replyOf = (event: number, duplicate: boolean, { fate, routed, paused }: Omit<NewEvent, "source" | "event">) =>
  fate === "untrusted" || fate === "fused"
    ? { event, duplicate, routed, paused, refused: fate }
    : { event, duplicate, routed, paused };

async function repliesWithRepeats(database: Database, events: NewEvent[], fresh: Set<number>): Promise<Ingested[]> {
  const rows = await storedEvents(
    database,
    events.flatMap(({ source, event }) => [source, event.id]),
  );
  return events.map(({ source, event }) => {
    const { id, fate, routed, paused } = rows.find((row) => row.key === event.id && row.source === source) as EventRow;
    return replyOf(id, !fresh.delete(id), { fate, routed: JSON.parse(routed), paused: JSON.parse(paused) });
  });
}

type OwnEvent = Pick<Incoming, "id" | "type"> & Partial<Incoming>;
type Cause = Omit<Batch, "events" | "source"> & Pick<NewEvent, "card" | "timer"> & { source: string };

/** One of the hub's own events, which goes straight to its thread. `job` is null if the fuse stopped it. */
export async function wake(at: Moment, thread: Thread, own: OwnEvent, cause: Cause) {
  const { source, depth, card, timer } = cause;
  const isFused = isTooDeep(depth) || (await isChainSpent(at.database, depth.chain));
  const event = { subject: thread.lane, summary: "", detail: "", link: "", hops: depth.hops, ...own };
  const fortune = isFused ? { fate: "fused" as const, routed: [] } : { fate: "routed" as const, routed: [thread.rule] };
  // A sender may have used this id, by chance or to swallow an answer.
  let [reply] = await store(at, [{ source, event, card, timer, paused: [], ...fortune }]);
  if (reply?.duplicate) {
    const renamed = { ...event, id: `${event.id}:${crypto.randomUUID()}` };
    [reply] = await store(at, [{ source, event: renamed, card, timer, paused: [], ...fortune }]);
  }
  const { event: id } = reply as Ingested;
  if (isFused) {
    await blowFuse(at, depth, `"${event.type}" for ${thread.rule}`);
    return { event: id, job: null };
  }
  await chargeChain(at.database, depth.chain, 1);
  return { event: id, job: await enqueue(at, thread, { ...cause, events: [id] }) };
}

async function isChainSpent(database: Database, chain: number | null): Promise<boolean> {
  if (chain === null) return false;
  const row = await database.selectFrom("chains").select("events").where("id", "=", chain).executeTakeFirst();
  return (row?.events ?? 0) >= MOST_CHAIN_EVENTS;
}

async function chargeChain(database: Database, id: number | null, events: number): Promise<void> {
  if (id === null || events === 0) return;
  await database
    .insertInto("chains")
    .values({ id, events })
    .onConflict((conflict) =>
      conflict.column("id").doUpdateSet((row) => ({ events: row("chains.events", "+", events) })),
    )
    .execute();
}

/** One notice for the rule that began it, however many branches the chain has. */
async function blowFuse(at: Moment, depth: Depth, what: string): Promise<void> {
  const first = await jobById(at.database, depth.chain);
  const limit =
    depth.hops > MOST_HOPS
      ? `went more than ${MOST_HOPS} hops deep`
      : depth.wakes > MOST_WAKES
        ? `woke itself ${MOST_WAKES} times`
        : `caused ${MOST_CHAIN_EVENTS} events`;
  const origin = first ? ` \`autoloop why ${first.id}\` shows how it began.` : "";
  await alert(at, {
    key: "fuse",
    rule: first?.rule,
    job: first?.id,
    title: `The hop fuse stopped a chain of events${first ? ` from ${first.rule}` : ""}`,
    text: `The chain ${limit} with no person involved, so ${what} started nothing.${origin}`,
  });
}
