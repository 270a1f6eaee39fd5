import { expect } from "vitest";
import { runTable } from "../../src/cli/screens/run-table.js";
import { folded } from "../../src/cli/screens/sheet.js";
import { checklist, DO, planned, when } from "../support/plans.js";
import { FIX, test, write } from "../support/project.js";
import { terminal } from "../support/terminal.js";

test("the live line shows the round, the activity and the cost, and a question is asked there", async ({
  create,
  skip,
  onTestFinished,
}) => {
  const busy = `echo '{"cost_usd": 0.25}' > "$AUTOLOOP_USAGE_FILE"; echo Reading add.js; sleep 2; autoloop ask 'Which way?' left right`;
  const project = create({ builder: [busy, FIX] });
  const { screen, type, shows } = terminal(project, { skip, onTestFinished }, '"$BIN" "Fix add" -b agent');
  await shows(/round 1 · \ds · \$0\.25 +builder: Reading add\.js/);
  await shows(/Question 1: Which way\?\s+1\. left\s+2\. right\s+A number/);
  type("Enter", "9", "Enter", "2", "Enter");
  await shows(/exit 0/);
  expect(project.prompt(2)).toContain("Answer: right");
  expect(screen("-e")).toMatch(/\[32m\S*VERIFIED/);
  expect(screen()).not.toMatch(/[⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏]/);
});

test("a wait counts down; Ctrl+C exits 130; NO_COLOR is obeyed", async ({ create, skip, onTestFinished }) => {
  const project = create({ builder: ['echo "Claude AI usage limit reached|$(($(date +%s) + 600))"; exit 1'] });
  const { screen, type, shows } = terminal(project, { skip, onTestFinished }, 'NO_COLOR=1 "$BIN" "Fix add" -b agent');
  await shows(/waiting 9m 5\ds for the usage limit/);
  type("C-c");
  await shows(/STOPPED.*autoloop resume.*exit 130/s);
  expect(screen("-e")).not.toContain("\x1b[");
});

test("Ctrl+C at a question leaves the run parked", async ({ create, skip, onTestFinished }) => {
  const project = create({ builder: ["autoloop ask 'Why?'"] });
  const { type, shows } = terminal(project, { skip, onTestFinished }, '"$BIN" "Fix add" -b agent');
  await shows(/Your answer/);
  type("C-c");
  await shows(/autoloop answer 1 --text.*exit 4/s);
  expect((await project.json("status")).cards).toHaveLength(1);
});

test("piped output is plain lines, with an agent's escape codes made harmless", async ({ create }) => {
  const nasty = "$(printf '\\033]0;title\\007\\033[2J\\rgone')";
  const project = create({ builder: [`autoloop ask "Q ${nasty}" "O ${nasty}"; say "${nasty}"`] });
  const { stdout } = await project.cli("run", "Fix \x1b[31madd", "-b", project.agent);
  for (const text of [stdout, (await project.cli("status")).stdout]) {
    expect(text).toContain("gone");
    expect([...text].filter((character) => character < " " && character !== "\n")).toEqual([]);
  }
});

test("a drafted plan is shown for approval, then runs under a progress bar with a line for each worker", async ({
  create,
  skip,
  onTestFinished,
}) => {
  const planner = [`${write("PLAN.md", checklist("[P] first", "[P] second", "[P] third"))}say Planned.`];
  const work = `echo "Writing $AUTOLOOP_ITEM"; ${when('[ -e "$LAB/go" ]')}; ${DO}`;
  const project = planned(create, null, { planner, work, items: { first: [DO] } });
  const { screen, type, shows } = terminal(
    project,
    { skip, onTestFinished },
    '"$BIN" plan --prompt "Build it" -b agent --check true',
  );
  await shows(/3 open.*┬ 1 first.*└ 3 third.*Build it\?/s);
  expect(project.called()).toEqual([]);
  type("y", "Enter");
  await shows(/█+░+ 1\/3 .*\n.*round 1 .*builder: Writing (second|third)\n.*round 1 .*builder: Writing (second|third)/);
  project.write({ "../go": "" });
  await shows(/VERIFIED.*3 landed on main.*exit 0/s);
  expect(screen()).not.toContain("░");
});

test("a plain checklist says that it runs in order, and status keeps to one line of it", async ({
  create,
  skip,
  onTestFinished,
}) => {
  const project = planned(create, checklist("one", "two"));
  const hint = "one at a time (--parallel N";
  expect((await project.cli("plan", "--dry-run")).stdout).toContain(hint);
  const line = '"$BIN" plan -b agent --review off; "$BIN" status';
  const { screen, shows } = terminal(project, { skip, onTestFinished }, line);
  await shows(/2 landed, 0 open\s+exit 0/);
  expect(screen()).toContain(`2 open · 0 done · ${hint}`);
  const freed = planned(create, checklist("one", "two"));
  expect((await freed.plan("--parallel", "2", "--review", "off")).stderr).toMatch(/2 open · 0 done\n/);
});

test("the table of runs fits the screen, and names folders where there is room", () => {
  const run = {
    ...{ runId: "nimble-heron-720b", status: "needs_review", stopReason: "check_red_at_start", role: null },
    ...{ iterations: 1, maxIterations: 20, costUsd: 1, wakeAt: null, updatedAt: new Date().toISOString() },
  } as const;
  const runs = [
    { ...run, dir: "/work/shop", goal: "修".repeat(99) },
    { ...run, dir: "/work/店", goal: "Fix it" },
  ];
  const at = (columns: number) =>
    runTable(runs, (_, text) => text, columns).map((line) => line.replace(/[修店]/g, "##"));
  for (const columns of [80, 120]) expect(at(columns).filter(({ length }) => length >= columns)).toEqual([]);
  expect(at(80)[1]).toMatch(/needs_review +1\/20 .* #{16,}…$/);
  expect(at(120).slice(1)).toMatchObject([
    expect.stringMatching(/at_start.* shop {4}#/),
    expect.stringMatching(/ ## {6}Fix it$/),
  ]);
});

test("a table of figures that is too wide goes on below", () => {
  expect(folded({ head: ["AGENT", "RUNS", "COST"], rows: [["codex", 3, "$1"]] }, 12)).toEqual([
    { head: ["AGENT", "RUNS"], rows: [["codex", 3]] },
    { head: ["AGENT", "COST"], rows: [["codex", "$1"]] },
  ]);
});
