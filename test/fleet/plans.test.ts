import { existsSync, readdirSync, renameSync } from "node:fs";
import { join } from "node:path";
import { describe, expect } from "vitest";
import { checklist, DO, when, whenStarted } from "../support/plans.js";
import { flat, isRunning, until } from "../support/project.js";
import { fleetPlan, test } from "./fleet.js";

const files = {};
const verified = (...titles: string[]) =>
  checklist(...titles.map((title) => `${title}\n  Verify: \`test -e ${title}.txt\``));
const SIGN = 'echo "$MACHINE" > "$AUTOLOOP_ITEM.txt"; say Done.';
const costs = (usd: number) => `echo '{"cost_usd": ${usd}}' > "$AUTOLOOP_USAGE_FILE"`;
const HANG = 'echo "$MACHINE $$" > "$LAB/pid.part"; mv "$LAB/pid.part" "$LAB/hung"; exec sleep 600';
const FIRST_HALF =
  'echo half > half.txt; echo "Use the blue one." > .autoloop/runs/$AUTOLOOP_RUN_ID/notes.md; autoloop emit continue rest';
const SECOND_HALF = `grep -q blue .autoloop/runs/$AUTOLOOP_RUN_ID/notes.md && test -e half.txt && { ${SIGN}; }`;

async function hungOn(project, workers) {
  const [name, pid] = (await until(() => project.labFile("hung"))).trim().split(" ");
  return { pid, holder: workers.find((it) => it.name === name), other: workers.find((it) => it.name !== name) };
}

test("items spread over the workers, land here one by one, and leave nothing behind", async ({ create }) => {
  const work = `${whenStarted("a", "b")}; echo "words of $MACHINE"; ${SIGN}`;
  const project = fleetPlan(create, verified("a", "b", "c"), { files, work });
  project.write({ "private.txt": "not committed" });
  const workers = await Promise.all([project.worker("w1"), project.worker("w2")]);
  const result = await project.plan("--parallel", "2");

  expect(result, result.stderr).toMatchObject({ code: 0, outcome: "verified", iterations: 3 });
  expect(result.stderr).toMatch(/on the worker w[12]/);
  expect(project.landed().toSorted()).toEqual(["a", "b", "c"]);
  expect(project.ticks()).toBe("xxx");
  expect([project.read("a.txt"), project.read("b.txt")].toSorted()).toEqual(["w1\n", "w2\n"]);
  expect((await project.cli("diff", `${result.runId}.1`)).stdout).toContain("a.txt");
  expect((await project.cli("inspect", "output", "1", "--run", `${result.runId}.1`)).stdout).toMatch(/words of w[12]/);

  expect((await workers[0].cli("diff", result.runId)).stderr).toContain("Run this command there");
  expect(project.sql("select root, rounds, verified from agent_tallies")).toBe(`${project.dir}|3|3`);

  expect(project.sharedRefs()).toBe("");
  expect(project.git("-C", project.remote, "log", "--format=%s", "main")).toBe("Start");
  const secret = project.git("hash-object", "private.txt");
  expect(() => project.git("-C", project.remote, "cat-file", "-e", secret)).toThrow();
  for (const worker of workers) {
    await until(() => readdirSync(join(worker.home, "worktrees")).length === 0);
    expect(worker.git("for-each-ref", "--format=%(refname)", "refs/autoloop", "refs/heads")).toBe("refs/heads/main");
    expect(worker.git("status", "--porcelain")).toBe("");
  }
});

test("a worker may share the plan's own home and checkout", async ({ create }) => {
  const project = fleetPlan(create, verified("a", "b"), { files });
  const worker = project.start(["worker", "--capacity", "2"]);
  await until(() => worker.seen.stdout.includes("is ready"));
  const { runId, outcome } = await project.plan("--parallel", "2");
  expect([outcome, worker.seen.stdout]).toEqual(["verified", expect.stringContaining("sent to land")]);
  await until(() => readdirSync(join(project.home, "worktrees")).length === 0);
  project.git("gc", "--quiet", "--prune=now");
  expect((await project.cli("diff", `${runId}.2`)).stdout).toContain("b.txt");
});

test("a plan keeps to this machine with --local, or if no worker has its project", async ({ create }) => {
  const project = fleetPlan(create, verified("a"), { files, work: SIGN, env: { MACHINE: "here" } });
  await project.worker("w1");
  expect(await project.plan("--local")).toMatchObject({ outcome: "verified" });
  project.write({ "PLAN.md": verified("b") });
  project.git("remote", "set-url", "origin", join(project.lab, "another.git"));
  expect(await project.plan()).toMatchObject({
    outcome: "verified",
    stderr: expect.stringContaining("the items run here"),
  });
  expect([project.read("a.txt"), project.read("b.txt")]).toEqual(["here\n", "here\n"]);
});

test("an item goes to a worker that has its agent, which this machine need not have", async ({ create }) => {
  const project = fleetPlan(create, verified("a", "b"), { files, work: SIGN, as: "claude" });
  renameSync(project.agent, join(project.lab, "claude"));
  const withClaude = project.machine("w2", { PATH: `${project.lab}:${project.env.PATH}` });
  await Promise.all([project.worker("w1", "--capacity", "4"), withClaude.work()]);
  const result = await flat(project.cli("plan", "--json", "--parallel", "2", "--sandbox", "off"));
  expect(result, result.stderr).toMatchObject({ outcome: "verified" });
  expect([project.read("a.txt"), project.read("b.txt")]).toEqual(["w2\n", "w2\n"]);
});

test("a conflict goes back to a worker, and both sides land", async ({ create }) => {
  const work = `${whenStarted("a", "b")}; echo "$AUTOLOOP_ITEM" > shared; ${DO}`;
  const resolver = ['grep -q "<<<<" shared && echo "both by $MACHINE" > shared; say Resolved.'];
  const project = fleetPlan(create, verified("a", "b"), { files: { shared: "none\n" }, work, resolver });
  await project.worker("w1", "--capacity", "2");
  const result = await project.plan("--parallel", "2");
  expect(result, result.stderr).toMatchObject({ outcome: "verified" });
  expect(project.read("shared")).toBe("both by w1\n");
  expect(project.git("branch", "--format=%(refname:short)")).toBe("main");
});

test("what an agent adds to the plan comes back with its item", async ({ create }) => {
  const items = { a: [`printf -- '- [ ] b\\n' >> PLAN.md; ${DO}`] };
  const project = fleetPlan(create, verified("a"), { files, items });
  await project.worker("w1");
  await project.plan();
  expect(project.landed()).toEqual(["a", "b"]);
});

test("a worker writes the plan, and guidance reaches an item on it", async ({ create }) => {
  const planner = [`printf -- '- [ ] a\\n' > PLAN.md; say Written.`];
  const items = { a: [`${when('[ -e "$LAB/go" ]')}; echo 1 > a.txt; autoloop emit continue more`, DO] };
  const project = fleetPlan(create, null, { files, planner, items });
  await project.worker("w1");
  const plan = project.launchPlan("--prompt", "Make a");
  await until(() => project.called().length > 0);
  await project.cli("guide", "Mind the gap");
  await until(() => project.sql("select count(*) from events where type = 'guidance.added'") === "2");
  project.write({ "../go": "" });
  expect(await flat(plan.done)).toMatchObject({ code: 0 });
  expect([project.landed(), project.ticks()]).toEqual([["a"], "x"]);
  expect(project.promptOf("a", 2)).toContain("Mind the gap");
});

test("work that fails on a worker is kept on a branch here", async ({ create }) => {
  const project = fleetPlan(create, verified("a"), { files, work: "echo tried > attempt.txt; say Done." });
  await project.worker("w1");
  const result = await project.plan("--item-iterations", "1");
  expect(result).toMatchObject({ code: 3 });
  expect(project.git("show", `autoloop/${result.runId}.1:attempt.txt`)).toBe("tried");
  expect(project.landed()).toEqual([]);
});

describe("the budget holds across the fleet", () => {
  const spend = async (create, ...flags: string[]) => {
    const work = `${costs(1)}; echo $turn > "$AUTOLOOP_ITEM.part"; if [ $turn = 2 ]; then ${DO}; else autoloop emit continue more; fi`;
    const project = fleetPlan(create, verified("a", "b"), { files, work });
    await Promise.all([project.worker("w1"), project.worker("w2")]);
    return { project, result: await project.plan("--parallel", "2", ...flags) };
  };
  test("no worker starts a round that the plan does not have", async ({ create }) => {
    const { project, result } = await spend(create, "--max-iterations", "3");
    expect(result).toMatchObject({ outcome: "stopped", stopReason: "max_iterations", iterations: 3, costUsd: 3 });
    expect(project.called()).toHaveLength(3);
  });
  test("nor one for which it has no money", async ({ create }) => {
    const { project, result } = await spend(create, "--max-cost", "2");
    expect(result).toMatchObject({ outcome: "stopped", stopReason: "cost_budget", costUsd: 2 });
    expect(project.called()).toHaveLength(2);
  });
  test("a plan that fits is let through", async ({ create }) => {
    const { result } = await spend(create, "--max-iterations", "4", "--max-cost", "50");
    expect(result).toMatchObject({ outcome: "verified", iterations: 4, costUsd: 4 });
  });
});

describe("a worker that is lost", () => {
  const halfWay = async (create) => {
    const project = fleetPlan(create, verified("a"), { files, items: { a: [FIRST_HALF, HANG, SECOND_HALF] } });
    const workers = await Promise.all([project.worker("w1"), project.worker("w2")]);
    const plan = project.launchPlan();
    return { project, plan, ...(await hungOn(project, workers)) };
  };

  test("frozen: another goes on from its checkpoint; on waking it kills its agent and writes nothing", async ({
    create,
  }) => {
    const { project, plan, holder, other, pid } = await halfWay(create);
    holder.child.kill("SIGSTOP");
    expect(await flat(plan.done)).toMatchObject({ outcome: "verified" });
    expect([project.read("half.txt"), project.read("a.txt")]).toEqual(["half\n", `${other.name}\n`]);

    const events = project.sql("select count(*) from events");
    expect(isRunning(pid)).toBe(true);
    holder.child.kill("SIGCONT");
    await until(() => !isRunning(pid) && /taken over/.test(holder.seen.stdout));
    expect(project.sql("select count(*) from events")).toBe(events);
  });

  test("interrupted: it gives its item back at once", async ({ create }) => {
    const { project, plan, holder, other, pid } = await halfWay(create);
    holder.child.kill("SIGINT");
    expect(await holder.done).toMatchObject({ code: 0 });
    expect(isRunning(pid)).toBe(false);
    expect(await flat(plan.done)).toMatchObject({ outcome: "verified" });
    expect(project.read("a.txt")).toBe(`${other.name}\n`);
    expect(project.sql("select name from workers")).toBe(other.name);
  });

  test("`stop` reaches the agent on its worker, and `resume` goes on", async ({ create }) => {
    const { project, plan, pid } = await halfWay(create);
    await project.cli("stop");
    expect(isRunning(pid)).toBe(false);
    expect(await flat(plan.done)).toMatchObject({ outcome: "stopped", stopReason: "interrupted" });
    expect(await project.resume()).toMatchObject({ outcome: "verified" });
  });
});

test("on SIGTERM a worker finishes its item, and takes no other", async ({ create }) => {
  const items = { a: [`${when('[ -e "$LAB/go" ]')}; ${SIGN}`] };
  const project = fleetPlan(create, verified("a", "b"), { files, items, work: SIGN });
  const first = await project.worker("w1");
  const plan = project.launchPlan();
  await until(() => project.called().length > 0);
  first.child.kill("SIGTERM");
  await until(() => project.sql("select draining from workers") === "1");
  project.write({ "../go": "" });
  expect(await first.done).toMatchObject({ code: 0 });

  await until(() => plan.seen.stderr.includes("No worker that has"));
  await project.worker("w2");
  expect(await flat(plan.done)).toMatchObject({ outcome: "verified", iterations: 2 });
  expect([project.read("a.txt"), project.read("b.txt")]).toEqual(["w1\n", "w2\n"]);
});

test("a worker at its usage limit leaves the item to another", async ({ create }) => {
  const limited = `[ "$MACHINE" = w1 ] && { ${when('[ -e "$LAB/go" ]')}; echo "You've hit your usage limit. Try again in 4 hours." >&2; exit 1; }`;
  const project = fleetPlan(create, verified("a"), { files, work: `${limited}; ${SIGN}` });
  await project.worker("w1");
  const plan = project.launchPlan();
  await until(() => project.called().length > 0);
  await project.worker("w2");
  project.write({ "../go": "" });
  expect(await flat(plan.done)).toMatchObject({ outcome: "verified" });
  expect(project.read("a.txt")).toBe("w2\n");
});

describe("an answer", () => {
  const asked = async (create) => {
    const ask = 'echo "$MACHINE" > "$LAB/asker"; autoloop ask "Which colour?" red blue; say Asked.';
    const items = { a: [ask, `echo "$*" > "$LAB/args"; ${SIGN}`] };
    const project = fleetPlan(create, verified("a"), { files, items, as: "claude" });
    const workers = await Promise.all([project.worker("w1"), project.worker("w2")]);
    expect(await project.plan("--sandbox", "off")).toMatchObject({ outcome: "waiting" });
    const asker = workers.find(({ name }) => name === project.labFile("asker").trim());
    return { project, asker, answer: () => flat(project.cli("answer", "1", "2", "--json")) };
  };
  test("returns to the conversation that asked", async ({ create }) => {
    const { project, asker, answer } = await asked(create);
    expect(await answer()).toMatchObject({ outcome: "verified" });
    expect(project.read("a.txt")).toBe(`${asker.name}\n`);
    expect(project.labFile("args")).toContain("--resume s-1");
  });
  test("starts afresh from the journal if that machine is gone", async ({ create }) => {
    const { project, asker, answer } = await asked(create);
    asker.child.kill("SIGKILL");
    expect(await answer()).toMatchObject({ outcome: "verified" });
    expect(project.read("a.txt")).not.toBe(`${asker.name}\n`);
    expect(project.labFile("args")).not.toContain("--resume");
    expect(project.promptOf("a", 2)).toMatch(/Which colour\?.*blue/s);
  });
});

test("when the plan's own machine is lost, its agents stop, and a clone elsewhere goes on", async ({ create }) => {
  const project = fleetPlan(create, null, { files, items: { b: [FIRST_HALF, HANG, SECOND_HALF] } });
  project.write({ "PLAN.md": verified("a", "b") });
  const worker = await project.worker("w1");
  const plan = project.launchPlan();
  const { pid } = await hungOn(project, [worker]);
  const [laptop, runId] = [project.machine("laptop"), project.sql("select id from runs where parent_id is null")];
  expect((await laptop.cli("resume", runId)).stderr).toContain("is still running");

  plan.child.kill("SIGKILL");
  await until(() => !isRunning(pid));
  const result = await laptop.cli("resume", runId, "--json");
  expect(result, result.stderr).toMatchObject({ outcome: "verified" });
  expect(laptop.git("log", "--reverse", "--format=%s").split("\n")).toEqual(["Start", "a", "b"]);
  expect(existsSync(join(laptop.dir, "half.txt"))).toBe(true);
  expect(project.called()).toEqual(["a", "b", "b", "b"]);
  expect((await laptop.cli("loops", "--all")).stdout).toContain(runId);
});

test("a plan in a worktree moves too, and merges all of its items where it ends", async ({ create }) => {
  const project = fleetPlan(create, verified("a", "b"), { files, items: { b: [HANG, DO] } });
  const worker = await project.worker("w1");
  const plan = project.launchPlan("--automerge");
  await hungOn(project, [worker]);
  await project.cli("stop");
  const laptop = project.machine("laptop");
  const result = await laptop.cli("resume", (await flat(plan.done)).runId, "--json");
  expect(result, result.stderr).toMatchObject({ outcome: "verified", merged: { into: "main" } });
  expect(laptop.git("ls-tree", "--name-only", "main").split("\n")).toEqual(["PLAN.md", "a.txt", "b.txt"]);
  expect(laptop.git("show", "main:PLAN.md").match(/\[x\]/g)).toHaveLength(2);
});

test("a plan does not move onto a branch that has gone another way", async ({ create }) => {
  const project = fleetPlan(create, verified("a", "b"), { files, items: { b: [HANG, DO] } });
  const worker = await project.worker("w1");
  const plan = project.launchPlan();
  await hungOn(project, [worker]);
  await project.cli("stop");
  const [laptop, { runId }] = [project.machine("laptop"), await flat(plan.done)];
  laptop.git("commit", "--allow-empty", "--message", "Mine");
  const { code, stderr } = await laptop.cli("resume", runId);
  expect([code, laptop.git("log", "--format=%s")]).toEqual([1, "Mine\nStart"]);
  laptop.git("merge", "--no-edit", /git merge (\w+)/.exec(stderr)[1]);
  expect(await laptop.cli("resume", runId, "--json")).toMatchObject({ outcome: "verified" });
  expect(project.called()).toEqual(["a", "b", "b"]);
});

test("a run that pushes nothing is not taken up by another machine", async ({ create }) => {
  const project = fleetPlan(create, null, { files });
  const { runId } = await project.run("--check", "false", "--max-iterations", "1");
  const other = project.machine("laptop");
  for (const args of [
    ["resume", runId],
    ["rewind", runId, "0"],
    ["diff", runId],
  ])
    expect(await other.cli(...args)).toMatchObject({ code: 1, stderr: expect.stringContaining("on the machine") });
  expect(project.sharedRefs()).toBe("");
});

test("a worker says what is wrong before it takes any work", async ({ create }) => {
  const project = fleetPlan(create, null, { files });
  const first = await project.worker("w1");
  const refusal = async (args: string[], env = {}) => (await project.start(["worker", ...args], { env }).done).stderr;
  expect(await refusal(["--name", "w1"])).toContain("has the name w1 already");
  expect(await refusal(["--name", "a b"])).toContain("cannot name a worker");
  expect(await refusal(["--capacity", "many"])).toContain("--capacity must be a whole number");
  expect(await refusal([], { AUTOLOOP_DATABASE_URL: "" })).toContain("Set AUTOLOOP_DATABASE_URL");
  expect(await refusal([project.lab])).toContain("is not a git clone with a remote");
  project.git("remote", "set-url", "origin", join(project.lab, "gone.git"));
  expect(await refusal([])).toContain("git cannot push");

  first.child.kill("SIGKILL");
  await first.done;
  await first.work();
});

test("`doctor` shows the workers when the database's URL is in a file", async ({ create }) => {
  const project = fleetPlan(create, null, { files });
  await project.worker("far-away");
  project.write({ "../url": project.env.AUTOLOOP_DATABASE_URL });
  const env = { AUTOLOOP_DATABASE_URL: "", AUTOLOOP_DATABASE_URL_FILE: join(project.lab, "url") };
  expect((await project.start(["doctor"], { env }).done).stdout).toContain("far-away");
});
