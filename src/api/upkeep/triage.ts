import { topRunOf } from "../../core/graph-state.js";
import type { PlaceOptions } from "../drive/options.js";
import { health, unfinishedIn } from "../runs/health.js";
import { withCheckout } from "../runs/scope.js";
import { stats } from "../runs/stats.js";
import { openCards } from "../runs/status.js";
import { doctor, type Finding } from "./doctor.js";

/** All that an operator asks first, and the commands that the answers call for. */
export const triage = (options: PlaceOptions = {}) =>
  withCheckout(options, async (journal, root) => {
    const [diagnosis, runs, groups, totals] = await Promise.all([
      doctor(options),
      unfinishedIn(journal, root),
      health(options),
      stats(options),
    ]);
    const count = (wanted: Finding["status"]) => diagnosis.checks.filter(({ status }) => status === wanted).length;
    const cards = await openCards(journal.database);
    const advice = runs.flatMap(({ run_id, state }) => {
      const asked = cards.filter(({ runId }) => topRunOf(runId) === run_id);
      if (asked.length > 0) return asked.map(({ id }) => `autoloop answer ${id} --text "your answer"`);
      if (state === "interrupted" || state === "waiting") return `autoloop resume ${run_id}`;
      return `autoloop ${groups.stuck.run_ids.includes(run_id) ? "inspect output" : "loops watch"} ${run_id}`;
    });
    const unwell = [groups.recent_failed, groups.recent_stopped].flatMap(({ run_ids: [latest] }) => latest ?? []);
    const recommended = [
      ...(count("fail") > 0 ? ["autoloop doctor"] : []),
      ...advice,
      ...unwell.map((id) => `autoloop loops show ${id}`),
    ];
    return {
      quick_ref: {
        active_runs: runs.length,
        total_runs: totals.presets.reduce((sum, preset) => sum + preset.runs, 0),
        doctor_failures: count("fail"),
        doctor_warnings: count("warn"),
      },
      ...{ runs, health: groups, doctor: diagnosis, stats: totals },
      recommended_commands: recommended.length > 0 ? recommended : ['autoloop run "goal"'],
    };
  });
