/** The effects that gather evidence. */
import assert from "node:assert";
import { join, relative } from "node:path";
import type { CheckResult } from "../core/evidence.js";
import { stopwatch } from "../host/clock.js";
import { audit } from "../workspace/audit.js";
import { runCheck, testsOf } from "../workspace/check.js";
import type { Run } from "./run.js";

/** Runs the check in the checkout, or in a copy of it at `root`. */
function checkAt(run: Run, root: string, name: string) {
  const { spec, baseline } = run.state;
  return runCheck(run.supervisor, {
    // A command that names the checkout must not lead back to it from a copy.
    commands: (spec.check?.commands ?? []).map((command) => command.split(pathPattern(spec.root)).join(root)),
    root,
    dir: join(root, relative(spec.root, spec.dir)),
    env: run.env,
    timeoutMs: spec.limits.checkTimeoutMs,
    signal: run.signal,
    log: join(run.store, `check-${run.seq}-${name}.log`),
    baseline,
  });
}

const pathPattern = (path: string) => new RegExp(`(?<![\\w./-])${RegExp.escape(path)}(?![\\w.-])`);

export async function check(run: Run, purpose: "baseline" | "claim"): Promise<void> {
  const { spec } = run.state;
  run.show("check", spec.check?.commands.join(" && ") ?? "");
  const checked = await checkAt(run, spec.root, purpose);
  // Whatever the check leaves behind must not pass for the agent's progress.
  const { tree } = await run.workspace.settle();
  await run.record(
    checked ? { type: "check.ended", purpose, result: checked.result, tree } : { type: "checkpoint.taken", tree },
  );
}

const DOING = {
  originals: "running the original tests on the new code",
  proof: "running the new tests on the starting code",
  control: "making sure that the check runs in a scratch copy",
};

export async function auditClaim(run: Run): Promise<void> {
  const { spec, baseTree, baseline, baseRevised, claim } = run.state;
  assert(baseTree && claim);
  const withTests = (result: CheckResult | null) => result && { result, tests: testsOf(result) };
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
        return (await checkAt(run, root, purpose)) ?? Promise.reject(run.signal.reason);
      },
    });
    await run.record({ type: "audit.ended", audit: { ...found, durationMs: clock.read() } });
  } catch (error) {
    if (error !== run.signal.reason) throw error;
  } finally {
    clock.stop();
  }
}
