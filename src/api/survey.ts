/** What a folder offers someone who has not said what they want. */
import { adapters } from "../agents/table.js";
import type { StopReason } from "../core/events.js";
import { AutoloopError } from "../host/errors.js";
import { findProgram } from "../host/path.js";
import { withJournal } from "../journal/journal.js";
import { withLife } from "../journal/lease.js";
import { readConfig } from "../workflows/config.js";
import { findPlans } from "../workflows/plan/find.js";
import { outline } from "../workflows/plan/read.js";
import { detectCheck } from "../workspace/checks/detect.js";
import { findCheckout } from "../workspace/repository.js";
import { type Place, type PlaceOptions, personsPlace } from "./drive/options.js";
import { runsHere } from "./plans/latest.js";
import { planSettings } from "./plans/settings.js";

/** What a run would use if no flag said otherwise. */
export type Defaults = { agent: string | null; check: string | null };

export type Survey = Defaults & {
  isGit: boolean;
  installed: string[];
  /** `open` is null for a plan with a mistake in it, which running it names. */
  plans: (Defaults & { file: string; open: number | null })[];
  runs: {
    runId: string;
    goal: string;
    status: "running" | "interrupted" | "waiting" | "stopped";
    stopReason?: StopReason | null;
  }[];
};

const RECENT_RUNS = 20;

export async function survey(options: PlaceOptions = {}): Promise<Survey> {
  const place = personsPlace(options, "wizard");
  const { dir, env } = place;
  const checkout = await findCheckout(dir, env);
  const root = checkout?.root ?? dir;
  // The run that follows gives the warnings.
  const config = readConfig(dir, root, () => {}, env);
  const defaults = { agent: config.agent ?? null, check: config.check?.join(" && ") ?? detectCheck(dir, root, env) };
  const plans = findPlans(dir).map((file) => describePlan(file, place, root, defaults));
  return {
    ...defaults,
    isGit: checkout !== null,
    installed: Object.entries(adapters).flatMap(([name, row]) =>
      row !== adapters.command && (row.builtIn?.isUsable(env) ?? findProgram(name, env)) ? [name] : [],
    ),
    plans: plans.filter(({ open }) => open !== 0),
    runs: await unfinishedRuns(place, root),
  };
}

function describePlan(file: string, place: Place, root: string, defaults: Defaults): Survey["plans"][number] {
  try {
    const { plan, settings } = planSettings(file, {}, place, root, true);
    const own =
      plan?.phases.find(({ testCommand }) => testCommand)?.testCommand ??
      plan?.items.flatMap(({ verify }) => verify)[0];
    const check = settings.check?.join(" && ") ?? defaults.check ?? own ?? null;
    return { file, agent: settings.agent ?? null, check, open: plan && outline(plan).open };
  } catch (error) {
    if (!(error instanceof AutoloopError)) throw error;
    return { ...defaults, file, open: null };
  }
}

/** A run that was stopped counts only while it is the latest: after that, its owner has moved on. */
function unfinishedRuns({ home, dir, env }: Place, root: string): Promise<Survey["runs"]> {
  return withJournal({ home, env }, async (journal) => {
    const rows = await (await runsHere(journal.database, { dir, home }))?.query
      .where("root", "=", root)
      .limit(RECENT_RUNS)
      .execute();
    return (await withLife(journal, rows ?? [])).flatMap(
      ({ id: runId, goal, outcome, stop_reason, alive }, at): Survey["runs"] => {
        if (outcome === null) return [{ runId, goal, status: alive ? "running" : "interrupted" }];
        if (outcome === "waiting" || (at === 0 && stop_reason === "plan_drafted"))
          return [{ runId, goal, status: "waiting" }];
        return outcome === "stopped" && at === 0 ? [{ runId, goal, status: "stopped", stopReason: stop_reason }] : [];
      },
    );
  });
}
