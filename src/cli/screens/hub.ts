/** How the hub's rules, rounds and cards are worded, wherever they are shown. */
import type { Round } from "../../api/hub/rounds.js";
import type { RuleLine } from "../../api/hub/state.js";
import { dollars, oneLine } from "../../core/format.js";
import type { Worker } from "../../fleet/roster.js";
import type { Card } from "../../hub/card.js";
import type { Trigger } from "../../hub/rules/rules.js";
import type { Paint, Style } from "../output.js";
import { screenWidth } from "../quick-output.js";
import { age } from "./run-table.js";
import { clockTime, dotted, padded } from "./words.js";

export const NOT_REPORTED = "not reported";

export const NO_HUB = "No hub is running, so this waits for one: autoloop up";

export const timeWords = (time: string) => clockTime(Date.parse(time)).slice(0, -3);

export const triggerWords = (when: Trigger, next: number | null) =>
  "cron" in when
    ? `at "${when.cron}"${next ? `, next ${clockTime(next).slice(0, -3)}` : ""}`
    : `on ${when.types.join(", ")} from ${when.source}`;

export function answerLine({ id, kind, options, rule, runId, deadline }: Card, paint: Paint): string {
  const reply = kind === "notice" ? "" : options.length > 0 ? " N" : ' --text "your answer"';
  const remarks = dotted([
    kind === "notice" && "to acknowledge it",
    (rule ?? runId) && `for ${rule ?? runId}`,
    deadline && `until ${timeWords(deadline)}`,
  ]);
  return `autoloop answer ${id}${reply}${remarks && `  ${paint("dim", `# ${remarks}`)}`}`;
}

function stateOf({ state, outcome, error, dueAt, attempts, approvalCard, worker }: Round): [Style, string] {
  if (state === "claimed")
    return ["cyan", `running${worker ? ` on ${worker}` : ""}${attempts > 1 ? ` (attempt ${attempts})` : ""}`];
  if (state === "queued") {
    if (dueAt === null) return ["yellow", `held for card ${approvalCard}`];
    return Date.parse(dueAt) > Date.now() && error ? ["red", `retry at ${timeWords(dueAt)}`] : ["cyan", "queued"];
  }
  if (state === "cancelled") return ["red", outcome ?? state];
  if (outcome === "waiting") return ["yellow", "parked"];
  return state === "nothing" ? ["dim", state] : ["green", outcome === "verified" ? outcome : state];
}

/** Lays out rows whose last cell takes what is left of the screen, and whose `coloured` column has a style. */
function table(head: string[], rows: { cells: string[]; style: Style }[], coloured: number, paint: Paint): string[] {
  const [top = [], ...body] = padded([head, ...rows.map(({ cells }) => cells)]);
  const room = Math.max(20, screenWidth() - top.slice(0, -1).join("").length - 1);
  const lines = body.map((cells, row) =>
    cells.map((cell, at) =>
      paint(
        at === coloured ? (rows[row]?.style ?? "plain") : "plain",
        at < head.length - 1 ? cell : oneLine(cell, room),
      ),
    ),
  );
  return [paint("dim", top.join("")), ...lines.map((cells) => cells.join("").trimEnd())];
}

export function roundTable(rounds: Round[], paint: Paint): string[] {
  const rows = rounds.map((round) => {
    const { run, rule, lane, usage, summary, error, createdAt, claimedAt, finishedAt } = round;
    const [style, state] = stateOf(round);
    const cost = usage?.cost ?? null;
    const spent = cost === null ? (finishedAt && claimedAt ? NOT_REPORTED : "") : dollars(cost);
    const [name, when] = [oneLine(`${rule} ${lane}`, 40), age(finishedAt ?? claimedAt ?? createdAt)];
    return { style, cells: [String(run), name, state, spent, when, summary ?? error ?? ""] };
  });
  return table(["ROUND", "RULE", "STATE", "COST", "UPDATED", "SUMMARY"], rows, 2, paint);
}

export function ruleTable(lines: RuleLine[], paint: Paint): string[] {
  const rows = lines.map(({ name, to, when, next, paused, claimed, queued, done }) => {
    const pause = paused && `paused${paused.until ? ` until ${timeWords(paused.until)}` : ""}`;
    const counts = dotted([claimed > 0 && `${claimed} running`, queued > 0 && `${queued} queued`, `${done} done`]);
    const trigger = triggerWords(when, next && !paused ? Date.parse(next) : null);
    const style: Style = paused ? "yellow" : "plain";
    return { style, cells: [oneLine(name, 40), to, dotted([pause, counts]), dotted([trigger, paused?.reason])] };
  });
  return table(["RULE", "AGENT", "ROUNDS", "STARTS"], rows, 2, paint);
}

const WORKER_STYLES = { up: "green", draining: "yellow", lost: "red" } as const;

export function workerTable(workers: Worker[], paint: Paint): string[] {
  const rows = workers.map(({ name, state, busy, capacity, machine, agents, projects }) => ({
    style: WORKER_STYLES[state],
    cells: [oneLine(name, 40), state, `${busy}/${capacity}`, machine, dotted([agents.join(", "), projects.join(", ")])],
  }));
  return table(["WORKER", "STATE", "BUSY", "MACHINE", "HAS"], rows, 1, paint);
}
