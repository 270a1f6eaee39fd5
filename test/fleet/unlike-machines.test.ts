/** Plans on workers that differ from the plan's machine, and from each other. */
import { expect } from "vitest";
import { checklist, DO, when } from "../support/plans.js";
import { emit, handoffs, role } from "../support/presets.js";
import { flat, until } from "../support/project.js";
import { fleetPlan, test } from "./fleet.js";

const files = {};
const WITH_PRESET = checklist("a\n  - Preset: mine");
const presetOf = (name: string, config = "") =>
  `review.enabled = false\n${config}\n${role(name, ["task.complete", "again"])}${handoffs({ "loop.start": name, again: name })}`;
const FINISH = `${DO}; ${emit("task.complete")}`;

test("a check that names the plan's checkout runs in the item's files", async ({ create }) => {
  const project = fleetPlan(create, checklist("a"), { files });
  project.write({ "PLAN.md": checklist(`a\n  Verify: \`test -e ${project.dir}/a.txt\``) });
  await project.worker("w1");
  expect(await project.plan("--item-iterations", "1")).toMatchObject({ outcome: "verified" });
});

test("work does not land on the word of a worker where the check is red anyway", async ({ create }) => {
  const items = { b: [`touch broken; ${DO}`] };
  const project = fleetPlan(create, checklist("a", "b"), { files, items, env: { MACHINE: "here" } });
  await project.worker("w1");
  await project.plan("--check", '[ "$MACHINE" = here ] && [ ! -e broken ]', "--item-iterations", "1");
  expect([project.called(), project.landed()]).toEqual([["a", "b"], ["a"]]);
});

test("a worker that cannot set up leaves items to a busy one that can", async ({ create }) => {
  const work = `${when('[ -e "$LAB/go" ]')}; ${DO}`;
  const project = fleetPlan(create, checklist("a", "b"), { files, work });
  const [broken] = await Promise.all([project.worker("broken"), project.worker("w2")]);
  const plan = project.launchPlan("--parallel", "2", "--setup", '[ "$MACHINE" != broken ]');
  await until(() => project.sql("select max(retry_count) > 2 from pgboss.job") === "t");
  expect(project.sql("select max(mishaps) from errands")).toBe("1");
  project.write({ "../go": "" });
  expect(await flat(plan.done)).toMatchObject({ code: 0 });
  expect(broken.seen.stdout).toContain("Setting up a worktree");
});

test("a plan that a worker finished writing as its machine died is taken up", async ({ create }) => {
  const planner = [`touch "$LAB/begun"; ${when('[ -e "$LAB/go" ]')}; printf -- '- [ ] a\\n' >> PLAN.md; say Written.`];
  const project = fleetPlan(create, "- [x] old\n", { files, planner });
  const worker = await project.worker("w1");
  const plan = project.launchPlan("--prompt", "Make a", "--check", "true");
  await until(() => project.labFile("begun") !== null);
  plan.child.kill("SIGSTOP");
  project.write({ "../go": "" });
  await until(() => project.sql("select count(result) from errands") === "1");
  plan.child.kill("SIGKILL");
  await plan.done;
  expect(await project.resume(), worker.seen.stdout).toMatchObject({ outcome: "verified" });
  expect([project.landed(), project.sql("select count(*) from errands")]).toEqual([["a"], "0"]);
});

test("an item's agent starts a chain", async ({ create }) => {
  const presets = { "presets/mine.toml": presetOf("builder"), "presets/help.toml": presetOf("resolver") };
  const items = { a: [`autoloop emit chain.spawn 'steps=help justification="Hard"'; say Asked.`, FINISH] };
  const resolver = [`touch helped; ${emit("task.complete")}`];
  const project = fleetPlan(create, WITH_PRESET, { files: presets, items, resolver });
  await project.worker("w1");
  const result = await project.plan("--check", "true");
  expect(result, result.stderr).toMatchObject({ outcome: "verified" });
  expect(project.read("helped")).toBe("");
});

test("a wave that overspends ends its plan", async ({ create }) => {
  const branch = `echo '{"cost_usd": 3}' > "$AUTOLOOP_USAGE_FILE"; say Spent.`;
  const left = `grep -q "that you do: left" "$AUTOLOOP_PROMPT_PATH" && { ${branch}; exit; }`;
  const right = `grep -q "that you do: right" "$AUTOLOOP_PROMPT_PATH" && exec sleep 600`;
  const work = `${left}; ${right}; ${emit("explore.parallel", "- left\n- right")}`;
  const presets = { "presets/mine.toml": presetOf("builder", "parallel.enabled = true") };
  const project = fleetPlan(create, WITH_PRESET, { files: presets, work });
  await project.worker("w1");
  const plan = project.launchPlan("--max-cost", "2.5");
  const sendings = () =>
    Number(project.sql("select count(*) from events where type = 'child.started' and run_id not like '%.%'"));
  await until(() => plan.child.exitCode !== null || sendings() > 3);
  expect(sendings()).toBeLessThan(4);
  expect(await flat(plan.done)).toMatchObject({ stopReason: "cost_budget", costUsd: 3 });
});

test("the branch that you have switched to stays on your machine", async ({ create }) => {
  const items = { a: [`${when('[ -e "$LAB/go" ]')}; echo a > shared; ${DO}`] };
  const project = fleetPlan(create, checklist("a"), { files, items, resolver: ["echo both > shared; say Resolved."] });
  await project.worker("w1");
  const plan = project.launchPlan();
  await until(() => project.called().length > 0);
  project.write({ shared: "mine\n" });
  project.git("add", "shared");
  project.git("commit", "--message", "Mine");
  project.git("switch", "--create", "private");
  project.git("commit", "--allow-empty", "--message", "Private");
  project.write({ "../go": "" });
  expect(await flat(plan.done)).toMatchObject({ code: 0 });
  expect(project.git("show", "main:shared")).toBe("both");
  expect(() => project.git("-C", project.remote, "cat-file", "-e", project.git("rev-parse", "private"))).toThrow();
});
