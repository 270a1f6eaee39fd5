/** Plans on workers that differ from the plan's machine, and from each other. */
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { install, LOGGED_OUT } from "../failover/support.js";
import { checklist, DO, when } from "../support/plans.js";
import { emit, handoffs, role } from "../support/presets.js";
import { BIN, flat, until } from "../support/project.js";
import { fleetPlan, test } from "./fleet.js";

const files = {};
const WITH_PRESET = checklist("a\n  - Preset: mine");
const presetOf = (name: string, config = "") =>
  `review.enabled = false\n${config}\n${role(name, ["task.complete", "again"])}${handoffs({ "loop.start": name, again: name })}`;
const FINISH = `${DO}; ${emit("task.complete")}`;
const HANG = 'touch "$LAB/hung"; exec sleep 600';
const isHung = (project) => project.labFile("hung") !== null;

test("a check that names the plan's checkout runs in the item's files", async ({ create }) => {
  const project = fleetPlan(create, checklist("a"), { files });
  project.write({ "PLAN.md": checklist(`a\n  Verify: \`test -e ${project.dir}/a.txt\``) });
  await project.worker("w1");
  expect(await project.plan("--item-iterations", "1")).toMatchObject({ outcome: "verified" });
});

test("a preset's agent and hook are the worker's own copies", async ({ create }) => {
  const config = `backend.command = "sh {{PRESET_DIR}}/agent.sh /far/bin/autoloop /far/bin/other"\nhooks.pre_iteration = "sh {{PRESET_DIR}}/note.sh"`;
  const note = 'echo "$0" >> "$LAB/ran"';
  const preset = {
    "presets/mine/autoloops.toml": config,
    "presets/mine/topology.toml": role("builder", ["task.complete"]) + handoffs({ "loop.start": "builder" }),
    "presets/mine/note.sh": note,
    "presets/mine/agent.sh": `${note}; echo "$*" > "$LAB/args"; exec agent`,
  };
  const project = fleetPlan(create, WITH_PRESET, { files: preset, work: FINISH });
  const { dir } = await project.machine("far away").work("--name", "w1");
  expect(await project.plan("--review", "off")).toMatchObject({ code: 0 });
  expect(project.labFile("ran")).toBe(`${dir}/presets/mine/note.sh\n${dir}/presets/mine/agent.sh\n`);
  expect(project.labFile("args")).toBe(`${BIN} /far/bin/other\n`);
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

test("an item outlives its worker and the amending of its commit", async ({ create }) => {
  const items = { a: [HANG, DO], b: [`${when('[ -e "$LAB/go" ]')}; ${DO}`] };
  const project = fleetPlan(create, checklist("a", "b", "c"), { files, items });
  project.git("commit", "--allow-empty", "--message", "Draft");
  const [second, first] = [project.machine("w2"), await project.worker("w1", "--capacity", "2")];
  const plan = project.launchPlan("--parallel", "2");
  await until(() => project.called().length === 2);
  project.git("commit", "--amend", "--allow-empty", "--message", "Better");
  project.write({ "../go": "" });
  await until(() => project.called().includes("c"));
  first.child.kill("SIGINT");
  await second.work();
  const result = await flat(plan.done);
  expect(result, result.stderr).toMatchObject({ code: 0 });
});

test("a stage keeps the replies that were given on another worker", async ({ create }) => {
  const topology = `${role("builder", ["built", "task.complete"])}${role("planner", [])}
[[stage]]\nid = "panel"\ntrigger = "built"\nrole = "planner"\nbranches = 2\n${handoffs({ "loop.start": "builder", "panel.passed": "builder", "panel.blocked": "builder" })}`;
  const planner = [
    `grep -q "branch 1 of" "$AUTOLOOP_PROMPT_PATH" && { say '{"found": "a leak"}'; exit; }; [ $MACHINE = w1 ] && exec sleep 600; say '{}'`,
  ];
  const presets = { "presets/mine.toml": `review.enabled = false\n${topology}` };
  const project = fleetPlan(create, WITH_PRESET, { files: presets, planner, items: { a: [emit("built"), FINISH] } });
  const first = await project.worker("w1");
  const plan = project.launchPlan();
  await until(() => project.sql("select count(*) from events where type = 'child.ended'") === "1");
  first.child.kill("SIGINT");
  await project.worker("w2");
  const result = await flat(plan.done);
  expect(result, result.stderr).toMatchObject({ code: 0 });
  expect(project.promptOf("a", 2)).toContain("a leak");
});

test("a fallback that one worker lacks is there on the next", async ({ create }) => {
  const project = fleetPlan(create, checklist("a"), { files, items: { a: [HANG, LOGGED_OUT] } });
  const more = { PATH: `${project.lab}:${project.env.PATH}` };
  install(project, "../backup", "echo backup > a.txt; echo Done.");
  const first = await project.worker("w1");
  const plan = project.start(project.planArgs("--fallback", "backup", "--review", "off"), { env: more });
  await until(() => isHung(project));
  first.child.kill("SIGINT");
  await project.machine("w2", more).work();
  const result = await flat(plan.done);
  expect(project.read("a.txt"), result.stderr).toBe("backup\n");
});

test("a plan does not move onto another plan's file, nor leave the fleet", async ({ create }) => {
  const project = fleetPlan(create, null, { files, items: { a: [HANG, DO] } });
  project.write({ "PLAN.md": checklist("a") });
  await project.worker("w1");
  const plan = project.launchPlan();
  await until(() => isHung(project));
  await project.cli("stop");
  const [laptop, { runId }] = [project.machine("laptop"), await flat(plan.done)];

  writeFileSync(join(laptop.dir, "PLAN.md"), "- [x] old\n");
  expect(await laptop.cli("resume", runId)).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("Move it aside"),
  });
  expect((await project.cli("plan", "--resume", "--local")).stderr).toContain("cannot leave the fleet");
  writeFileSync(join(laptop.dir, "PLAN.md"), checklist("a"));
  expect(await laptop.cli("resume", runId)).toMatchObject({ code: 0 });
  expect(laptop.git("log", "--format=%s")).toBe("a\nStart");
});
