import { health } from "../../api/runs/health.js";
import { type LoopDetail, loopPaths, showLoop, watchLoop } from "../../api/runs/loop.js";
import { oneLine } from "../../core/format.js";
import { limitOf } from "../numbers.js";
import { type Paint, painterFor, report, sayCut, screenFor, write } from "../output.js";
import { age, loopTable, shownOf, stateWords } from "../screens/run-table.js";
import { cardLines, columns, costWords, dotted, healthRows, STATUS_STYLES } from "../screens/words.js";
import type { Handler } from "../table.js";

export function loopLines(run: LoopDetail, paint: Paint): string[] {
  const facts = {
    goal: run.objective,
    preset: run.preset,
    parent: run.parent_run_id,
    agent: dotted([[run.backend, ...run.backend_args].join(" "), run.pid !== null && `engine pid ${run.pid}`]),
    rounds: dotted([`${run.iteration} of ${run.max_iterations}`, costWords(run.cost_usd)]),
    check: run.check.join(" && ") || "none",
    review: run.verdict,
    ending: run.detail,
    health: run.health,
    guidance: run.guidance.at(-1),
    folder: run.work_dir,
    branch: run.worktree_name,
    time: `started ${age(run.created_at)}, updated ${age(run.updated_at)}`,
  };
  const rows = Object.entries(facts).flatMap(([label, text]) => (text ? [[label, oneLine(text, 400)]] : []));
  return [
    `${paint("bold", run.run_id)}  ${paint(STATUS_STYLES[run.state], stateWords(shownOf(run)))}`,
    ...columns(rows, "  ").map((line) => paint("plain", line)),
    ...(run.children.length > 0 ? ["", ...loopTable(run.children, paint)] : []),
    ...run.questions.flatMap((card) => [
      "",
      ...cardLines(card, paint),
      `autoloop control respond ${card.runId} ${card.question_id} "your answer"`,
    ]),
  ];
}

export const showCommand: Handler = async ([runId], flags) => {
  const run = await showLoop({ runId, limit: limitOf(flags) });
  report(run, flags, loopLines);
  if (run.children_cut) sayCut(run.children.length, "child run");
};

export const artifactsCommand: Handler = async ([runId], flags) =>
  report(await loopPaths({ runId }), flags, (paths, paint) =>
    columns(Object.entries(paths)).map((line) => paint("plain", line)),
  );

export const watchCommand: Handler = async ([runId], flags) => {
  const screen = screenFor(flags);
  const narrate = (await import("../screens/family-narrator.js")).familyNarrator(
    painterFor(screen),
    Boolean(flags.verbose),
  );
  const run = await watchLoop({
    runId,
    onEvent(event) {
      for (const line of narrate(event)) write(screen, `${line}\n`);
    },
  });
  return report(run, flags, (_, paint) => ["", ...loopLines(run, paint)]);
};

export const healthCommand: Handler = async (_, flags) =>
  report(await health(), flags, (groups) => columns(healthRows(groups, flags.verbose)));
