import { type Stats, stats } from "../../api/runs/stats.js";
import type { Diagnosis } from "../../api/upkeep/doctor.js";
import { dollars, duration, oneLine, plural } from "../../core/format.js";
import { type Paint, report } from "../output.js";
import { loopTable } from "../screens/run-table.js";
import { folded, terminalLines } from "../screens/sheet.js";
import { columns, healthRows, padded } from "../screens/words.js";
import type { Handler } from "../table.js";

const MARKS = { ok: ["green", "✓"], warn: ["yellow", "!"], fail: ["red", "✗"] } as const;

/** The names in `--json` are those that scripts written for the peer expect. */
const LABELS: Record<string, string> = {
  backend: "default agent",
  "runtime limits": "limits",
  "completion-contract": "check",
  state: "home folder",
  registry: "journal",
  waves: "child runs",
};

/** It needs the readers of settings and presets, which `stats` should not wait for. */
const diagnosing = () => import("../../api/upkeep/doctor.js");

function statsLines({ projectDir, presets, agents, runsBeforeAgents }: Stats, paint: Paint): string[] {
  if (presets.length === 0) return [paint("plain", `No run has been made in ${projectDir}.`)];
  const known = (value: number | null, words: (value: number) => string) => (value === null ? null : words(value));
  const head = "PRESET RUNS RUNNING COMPLETED VERIFIED FAILED STOPPED SUCCESS ROUNDS TIME COST PER-VERIFIED".split(" ");
  const rows = presets.map((row) => [
    ...[row.preset, row.runs, row.running, row.completed, row.verified, row.failed, row.stopped],
    known(row.successRate, (rate) => `${Math.round(100 * rate)}%`),
    known(row.avgIterations, (rounds) => rounds.toFixed(1)),
    known(row.avgDurationS, (seconds) => duration(1000 * seconds)),
    known(row.costUsd, dollars),
    known(row.costPerVerified, dollars),
  ]);
  const byAgent = {
    head: "AGENT MODEL RESULTS VERIFIED ROUNDS TIME COST TIME-PER-VERIFIED COST-PER-VERIFIED".split(" "),
    rows: agents.map((row) => {
      const cost = (usd: number) => `${row.estimatedUsd > 0 ? "~" : ""}${dollars(usd)}`;
      return [
        ...[oneLine(row.agent, 40), row.model, row.results, row.verified, row.rounds, duration(1000 * row.durationS)],
        known(row.costUsd, cost),
        known(row.secondsPerVerified, (seconds) => duration(1000 * seconds)),
        known(row.costPerVerified, cost),
      ];
    }),
  };
  const tables = [{ head, rows }, ...(agents.length > 0 ? [byAgent] : [])];
  const notes = [
    agents.some(({ estimatedUsd }) => estimatedUsd > 0) &&
      "~ is an estimate of what a subscription's work would have cost.",
    runsBeforeAgents > 0 &&
      `Not counted by agent: ${plural(runsBeforeAgents, "run")} from before rounds recorded theirs.`,
  ];
  return [
    ...terminalLines(
      tables.flatMap((table) => folded(table, process.stdout.columns || Infinity)),
      paint,
    ),
    ...notes.flatMap((note) => (note ? paint("dim", note) : [])),
  ];
}

function checkLines(checks: Diagnosis["checks"], paint: Paint): string[] {
  const rows = padded(checks.map(({ name, detail }) => [LABELS[name] ?? name, detail]));
  return checks.map(
    ({ status }, at) => `${paint(MARKS[status][0], MARKS[status][1])} ${paint("plain", rows[at]?.join("") ?? "")}`,
  );
}

export const statsCommand: Handler = async ([cwd], flags) => report(await stats({ cwd }), flags, statsLines);

export const doctorCommand: Handler = async ([cwd], flags) => {
  const diagnosis = await (await diagnosing()).doctor({ cwd });
  report(diagnosis, flags, ({ checks }, paint) => checkLines(checks, paint));
  return diagnosis.checks.some(({ status }) => status === "fail") ? 2 : 0;
};

export const triageCommand: Handler = async ([cwd], flags) =>
  report(await (await import("../../api/upkeep/triage.js")).triage({ cwd }), flags, (all, paint) => {
    const { active_runs, total_runs, doctor_failures, doctor_warnings } = all.quick_ref;
    const troubles = all.doctor.checks.filter(({ status }) => status !== "ok");
    const parts = [
      all.runs.length > 0 ? loopTable(all.runs, paint) : [],
      columns(healthRows(all.health).filter(([, count]) => count !== "0")),
      checkLines(troubles, paint),
      total_runs > 0 ? statsLines(all.stats, paint) : [],
      all.recommended_commands.map((command) => paint("cyan", command)),
    ];
    return [
      `${active_runs} of ${plural(total_runs, "run")} active. The doctor has ${plural(doctor_failures, "failure")} and ${plural(doctor_warnings, "warning")}.`,
      ...parts.flatMap((lines) => (lines.length > 0 ? ["", ...lines] : [])),
    ];
  });
