/** `status` on one screen: what waits on the person first, then what is moving, then what has been. */
import type { Spending } from "../../api/hub/state.js";
import type { PlanStatus } from "../../api/plans/status.js";
import type { RunListing, Status } from "../../api/runs/status.js";
import { dollars, oneLine, plural } from "../../core/format.js";
import type { Paint } from "../output.js";
import { holdLines } from "./holds.js";
import { answerLine, NOT_REPORTED, roundTable, ruleTable, timeWords, workerTable } from "./hub.js";
import { planStatusLines } from "./plan-status.js";
import { runTable } from "./run-table.js";
import { cardLines, dotted } from "./words.js";

const MOST_CARDS = 10;
const MOST_CARD_LINES = 12;
const MOST_ACTIVE = 10;
const MOST_WORKERS = 20;
const RECENT = 5;

const NOTHING_YET = [
  'No runs yet. Start one with `autoloop run "goal"`, or watch `autoloop demo`.',
  "For work on schedules and events, begin with `autoloop try`.",
];

const UNROUTED: Record<string, string> = {
  unrouted: "no rule takes it",
  untrusted: "its sender is not trusted",
  fused: "the hop fuse stopped it",
};

export function statusLines(status: Status & { plan?: PlanStatus }, paint: Paint): string[] {
  const { loops, cards, runs, active, lines, plan, hub, workers } = status;
  const usesHub = hub.running || lines.length + runs.length + status.unrouted.length > 0;
  if (!usesHub && loops.length + cards.length + workers.length === 0) return NOTHING_YET;
  const questionsFirst = cards.toSorted((a, b) => a.kind.localeCompare(b.kind));
  const isAsking = ({ runId, stopReason }: RunListing) =>
    stopReason === "question" && cards.some((card) => `${card.runId}.`.startsWith(`${runId}.`));
  const resumable = loops.filter((run) => run.status === "interrupted" || (run.status === "waiting" && !isAsking(run)));
  const rounds = [...active.slice(0, MOST_ACTIVE), ...runs.filter(({ finishedAt }) => finishedAt).slice(0, RECENT)];
  const troubledFirst = workers.toSorted((a, b) => Number(a.state === "up") - Number(b.state === "up"));
  const blocks = [
    headLines(status, usesHub, paint),
    ...questionsFirst.slice(0, MOST_CARDS).map((card) => {
      const text = card.text.split("\n");
      const cut = text.length > MOST_CARD_LINES ? ["… `autoloop status --json` has the rest."] : [];
      const shown = [...text.slice(0, MOST_CARD_LINES), ...cut].join("\n");
      // A question is never cut: an approval is of all that its card says.
      return [...cardLines(card.kind === "ask" ? card : { ...card, text: shown }, paint), answerLine(card, paint)];
    }),
    cards.length > MOST_CARDS
      ? [`${cards.length - MOST_CARDS} more wait. \`autoloop status --json\` has them all.`]
      : [],
    holdLines(status.holds, paint),
    resumable.slice(0, RECENT).map(({ runId }) => `autoloop resume ${runId}`),
    loops.length > 0 ? runTable(loops, paint) : [],
    // Loopy's ten lines are for its scripts. A person has them under `plan status`.
    plan ? planStatusLines(plan, paint).slice(0, process.stdout.isTTY ? 1 : undefined) : [],
    rounds.length > 0 ? roundTable(rounds, paint) : [],
    lines.length > 0 ? ruleTable(lines, paint) : [],
    workers.length > 0 ? workerTable(troubledFirst.slice(0, MOST_WORKERS), paint) : [],
    remarks(status).map((line) => paint("plain", oneLine(line, 200))),
  ];
  return blocks.filter((block) => block.length > 0).flatMap((block, at) => (at > 0 ? ["", ...block] : block));
}

function headLines({ totals, spending, hub, hubs, loops }: Status, usesHub: boolean, paint: Paint): string[] {
  const { attention, queued, done, doneToday } = totals;
  // The total is of agents' rounds, and has none for a run that is in its check.
  const running = Math.max(totals.running, loops.filter(({ status }) => status === "running").length);
  const counts = dotted([
    paint(attention > 0 ? "yellow" : "plain", `${attention} waiting on you`),
    ...[`${running} running`, `${queued} queued`],
    usesHub ? `${done} done (${doneToday} by the hub today)` : `${plural(done, "round")} done`,
  ]);
  if (!usesHub) return [counts];
  const several = hubs.map(({ machine, leads }) => `${machine} ${leads ? "leads" : "stands by"}`).join(", ");
  const up = hubs.length > 1 ? `${hubs.length} hubs are up: ${several}.` : "The hub is up.";
  const presence = hub.running ? up : paint("yellow", "The hub is not running: `autoloop up` starts it.");
  const { today, week } = spending;
  return [counts, `${presence}${week.rounds > 0 ? ` Usage today: ${spent(today)}. In 7 days: ${spent(week)}.` : ""}`];
}

function spent({ rounds, tokens, cost, missingCost }: Spending): string {
  if (tokens + cost === 0) return rounds + missingCost > 0 ? NOT_REPORTED : "none";
  const unknown = cost === 0 ? `cost ${NOT_REPORTED}` : `${plural(missingCost, "round")} ${NOT_REPORTED}`;
  const counted = tokens > 0 && `${tokens < 10_000 ? tokens : `${Math.round(tokens / 1_000)}k`} tokens`;
  return [cost > 0 && dollars(cost), counted, missingCost > 0 && unknown].filter(Boolean).join(", ");
}

const remarks = ({ agents, timers, skipped, unrouted, workers }: Status) => [
  ...(workers.length > MOST_WORKERS ? [`\`autoloop status --json\` has all ${workers.length} workers.`] : []),
  ...agents.flatMap(({ name, limitedUntil }) =>
    limitedUntil ? `${name} gets no work until ${timeWords(limitedUntil)}.` : [],
  ),
  ...timers.slice(0, RECENT).map(({ rule, at, about }) => `${rule} wakes at ${timeWords(at)}: ${about}`),
  ...skipped.map(({ rule, events }) => `${rule} skipped ${plural(events, "event")}; see \`autoloop help replay\`.`),
  ...unrouted
    .slice(0, 3)
    .map(
      ({ type, source, receivedAt, why }) =>
        `${type} came from ${source} at ${timeWords(receivedAt)}, and ${UNROUTED[why]}.`,
    ),
];
