/**
 * What must hold of any journal, whatever wrote it. It is written from the promises, and uses none of the core's own
 * logic, so that a fault there cannot hide itself.
 */
import { storedJournal } from "./stored.js";

const ofType = (events, type: string) => events.filter((event) => event.type === type);

/** What people do to a run that is not moving. `work.accepted` is their merge of its worktree. */
const STEERING = [
  "question.answered",
  "guidance.added",
  "stop.requested",
  "tree.rewound",
  "child.woken",
  "work.accepted",
  "run.resumed",
  "run.moved",
  // A worker may speak up after its plan has ended.
  "warning",
  "spend.late",
];

/** Each event, with what was so just before it. */
function* history(events) {
  const now = {
    ...{ spec: null, tree: null, ended: null, open: null, calls: 0, roundsSinceStop: null },
    ...{ spentUsd: 0, openUsd: 0, childUsd: new Map(), asked: new Set(), accepted: false, landed: false },
    ...{ evidence: [], nodes: [], active: new Set(), landedKeys: new Set(), finalCheck: null },
  };
  for (const event of events) {
    yield [event, now];
    // Where the cap is there for a metered fallback, a subscription's estimates do not count.
    const isSpared = now.spec?.lineup?.sparesEstimates && (event.spent || now.open?.seat?.isEstimate);
    // A run that moves is as stopped or ended as it was.
    const goesOn = event.type !== "run.moved" && { ended: null, roundsSinceStop: null };
    if (event.spec) Object.assign(now, { spec: event.spec, open: null, ...goesOn });
    if (["round.ended", "run.resumed", "run.moved", "run.ended"].includes(event.type)) {
      if (!isSpared) now.spentUsd += event.report ? (event.report.usage.costUsd ?? 0) : now.openUsd;
      now.openUsd = 0;
    }
    const purpose = now.open?.purpose;
    now.evidence.push({ ...event, purpose: event.purpose ?? purpose, treeBefore: now.tree });
    if (event.type !== "work.committed") now.tree = event.tree ?? event.to ?? now.tree;
    switch (event.type) {
      case "round.started":
        Object.assign(now, { open: event, calls: event.call });
        if (now.roundsSinceStop !== null) now.roundsSinceStop++;
        break;
      case "round.spent":
        now.openUsd = event.usage.costUsd ?? 0;
        break;
      case "round.ended":
        now.open = null;
        for (const [at, { type }] of event.signals.entries()) if (type === "ask") now.asked.add(`${event.call}.${at}`);
        break;
      case "question.answered":
        now.asked.delete(event.key);
        break;
      case "stop.requested":
        now.roundsSinceStop ??= 0;
        break;
      case "work.accepted":
      case "base.moved":
      case "claim.refused":
        now.accepted = event.type === "work.accepted";
        break;
      case "work.landed":
        now.landed = true;
        break;
      case "graph.revised":
        now.nodes = event.nodes;
        for (const key of event.reopened ?? []) now.landedKeys.delete(key);
        break;
      case "child.started":
        now.active.add(event.key);
        now.finalCheck = null;
        break;
      case "child.ended":
        now.active.delete(event.key);
        if (event.result.landed) now.landedKeys.add(event.key);
        break;
      case "graph.checked":
        now.finalCheck = event;
        break;
      case "run.ended":
        now.ended = event;
    }
    if (event.spent && !isSpared) now.childUsd.set(event.key, event.spent.usage.costUsd ?? 0);
  }
}

const isGraph = ({ spec }) => spec.workflow.kind === "graph";

/** The moment that a run's own work is called verified. For work that lands, that is before its merge. */
const verifies = (event, now) =>
  event.ending?.outcome === "verified" && (event.type === "work.accepted" || !now.landed);

const verifiesLoop = (event, now) => verifies(event, now) && now.spec.workflow.kind === "loop";

const isWork = ({ type, purpose }) => type === "round.ended" && purpose === "work";

const lastClaimCheck = ({ evidence }) =>
  evidence.findLast(({ type, purpose }) => type === "check.ended" && purpose === "claim");

/** A reviewer's, since the files last changed. In a preset, any role's event may stand for it. */
function isApproved({ evidence, spec }) {
  const since = evidence.slice(evidence.findLastIndex(isWork) + 1);
  const review = since.findLast(({ type, purpose }) => type === "round.ended" && purpose === "review");
  if (!review) return spec.workflow.preset !== null;
  const verdict = review.signals.findLast(({ type }) => type === "emit");
  return verdict?.topic === "review.passed" && review.tree === review.treeBefore;
}

function wentGreen({ evidence }) {
  const baselines = evidence.flatMap((event) => event.baseline ?? (event.purpose === "baseline" ? event.result : []));
  return ofType(evidence, "audit.ended").at(-1)?.audit.proof || baselines.at(-1)?.status !== "passed";
}

/** Each says whether an event is one that must not be. */
const BREACHES = {
  "a run that does not begin with its start, once": (event, { spec }) => (event.type === "run.started") === !!spec,
  "work after the end": ({ type }, { ended }) => ended && type !== "run.ended" && !STEERING.includes(type),
  "a second end, of a run that was not parked": ({ type }, { ended }) =>
    type === "run.ended" && ended && ended.ending.outcome !== "waiting",
  "two rounds at once": ({ type }, { open }) => type === "round.started" && open,
  "a call's number used again": ({ type, call }, { calls }) => type === "round.started" && call !== calls + 1,
  "the end of a round that is not open": ({ type, call }, { open }) => type === "round.ended" && call !== open?.call,
  "a round past the limit on rounds": ({ type, iteration }, { spec }) =>
    type === "round.started" && iteration > spec.limits.maxIterations,
  "a round with the budget spent": ({ type }, { spec, spentUsd, childUsd }) =>
    type === "round.started" &&
    childUsd.values().reduce((sum, usd) => sum + usd, spentUsd) >= (spec.limits.maxCostUsd ?? Infinity) + 1e-9,
  // One may have been decided on just before the stop came in.
  "rounds after a stop": ({ type }, { roundsSinceStop }) => type === "round.started" && roundsSinceStop > 0,
  "an answer to no open question": ({ type, key }, { asked }) => type === "question.answered" && !asked.has(key),
  "work that lands without being accepted": ({ type }, { accepted }) => type === "work.landed" && !accepted,
  "work that lands twice": ({ type }, { landed }) => type === "work.landed" && landed,
  "verified, and the check did not pass on the final tree": (event, now) => {
    if (!verifiesLoop(event, now)) return false;
    const check = lastClaimCheck(now);
    return check?.result.status !== "passed" || check.tree !== now.tree;
  },
  "verified, with no audit of the tests since the last work": (event, now) =>
    verifiesLoop(event, now) &&
    now.evidence.findLastIndex(({ type }) => type === "audit.ended") < now.evidence.findLastIndex(isWork),
  "verified, with weaker tests that nobody approved": (event, now) =>
    verifiesLoop(event, now) &&
    ofType(now.evidence, "audit.ended").at(-1)?.audit.weakenings.length > 0 &&
    !isApproved(now),
  "verified, with nothing turned green and no approval": (event, now) =>
    verifiesLoop(event, now) && !wentGreen(now) && !isApproved(now),
  "an item started again after it landed": ({ type, key }, now) =>
    type === "child.started" && isGraph(now) && now.landedKeys.has(key),
  "more items at once than workers": ({ type, key }, now) =>
    type === "child.started" && isGraph(now) && !now.active.has(key) && now.active.size >= now.spec.workflow.workers,
  "a plan verified with an item left": (event, now) =>
    verifies(event, now) &&
    isGraph(now) &&
    now.nodes.some(({ key, state }) => state === "blocked" || (state === "open" && !now.landedKeys.has(key))),
  "a plan verified without a green final check": (event, now) =>
    verifies(event, now) && isGraph(now) && now.finalCheck?.result?.status !== "passed",
};

/** Of one run's events, in order. */
export function breachesOf(events): string[] {
  const found = events.some(({ seq }, at) => seq !== at + 1) ? ["a gap in the events"] : [];
  for (const [event, now] of history(events)) {
    const names = Object.keys(BREACHES).filter((name) => BREACHES[name](event, now));
    found.push(...names.map((name) => `${name}, at event ${event.seq} (${event.type})`));
  }
  return found;
}

/** Each query finds rows that must not exist. */
export const STORED_BREACHES = {
  "a run's row that lags its events":
    "select id from runs where seq <> (select max(seq) from events where run_id = id)",
  "an outcome that is not the last ending's": `select id from runs where outcome <> (select data ->> '$.ending.outcome'
    from events where run_id = id and type = 'run.ended' order by seq desc limit 1)`,
  "a gap in the hub's log": "select count(*) from facts having max(seq) - min(seq) + 1 <> count(*)",
  "two jobs at work in one lane":
    "select 1 from jobs where state = 'claimed' group by rule_group, lane having count(*) > 1",
  "a routed event without exactly one job of its rule": `select e.id from hub_events e, json_each(e.routed) r where 1 <>
    (select count(*) from job_events je join jobs j on j.id = je.job where je.event = e.id and j.rule = r.value)`,
  "a job with a refused event":
    "select 1 from job_events join hub_events e on e.id = event where fate in ('fused', 'untrusted', 'unrouted')",
  "a wrong count of events":
    "select id from jobs j where event_count <> (select count(*) from job_events where job = j.id)",
  "a job past the fuse": "select id from jobs where hops > 8",
  "a fact after a job's end": `select 1 from facts a join facts b on b.job = a.job and b.seq > a.seq
    where a.type = 'job.ended' and b.type like 'job.%'`,
  "a card answered twice": "select card from facts where type = 'card.answered' group by card having count(*) > 1",
};

export function breachesIn(home: string, url?: string): string[] {
  using database = storedJournal(home, url);
  const rows = (query: string) => database.prepare(query).all();
  // It was never opened, or was killed before its tables were made.
  if (rows("select 1 from sqlite_schema").length === 0) return [];
  const events = rows("select * from events order by run_id, seq").map(({ data, call, ...row }) => ({
    ...row,
    ...JSON.parse(data),
  }));
  return [
    ...Object.keys(STORED_BREACHES).filter((name) => rows(STORED_BREACHES[name]).length > 0),
    ...[...Map.groupBy(events, ({ run_id }) => run_id)].flatMap(([runId, own]) =>
      breachesOf(own).map((breach) => `run ${runId}: ${breach}`),
    ),
  ];
}
