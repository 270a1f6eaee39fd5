/** The audit effect: whether a claim's tests are intact, and what they prove. */

import assert from "node:assert";
import type { CheckResult } from "../core/evidence.js";
import { activePreset } from "../core/routing.js";
import { stopwatch } from "../host/clock.js";
import { summarize, testsOf } from "../workspace/checks/check.js";
import { scan } from "../workspace/scans.js";
import { audit } from "../workspace/tests/audit.js";
import { runAll, runAt } from "./check-commands.js";
import type { Run } from "./run.js";

const DOING = {
  originals: "running the original tests on the new code",
  proof: "running the new tests on the starting code",
  control: "making sure that the check runs in a scratch copy",
};

export async function auditClaim(run: Run): Promise<void> {
  const { spec, baseTree, baseline, baseRevised, claim } = run.state;
  assert(baseTree && claim);
  const withTests = (result: CheckResult | null) => result && { result, tests: testsOf(result.parts) };
  const clock = stopwatch(() => clock.read());
  try {
    const found = await audit({
      repository: run.workspace.repository,
      dir: spec.dir,
      commands: spec.check?.commands ?? [],
      baseTree,
      tree: claim.tree,
      baseline: baseRevised ? null : withTests(baseline),
      current: withTests(claim.check),
      async checkIn(root, purpose) {
        run.show("audit", DOING[purpose]);
        const runs = await runAll(run, spec.check?.commands ?? [], (command) => runAt(run, command, root));
        return { result: summarize(runs, baseline), tests: testsOf(runs) };
      },
    });
    const violations = await scan(run.workspace.repository, activePreset(run.state)?.scans ?? [], baseTree, claim.tree);
    await run.record({
      type: "audit.ended",
      audit: { ...found, ...(violations.length > 0 && { violations }), durationMs: clock.read() },
    });
  } catch (error) {
    if (error !== run.signal.reason) throw error;
  } finally {
    clock.stop();
  }
}
