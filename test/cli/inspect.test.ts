import { rmSync } from "node:fs";
import { join } from "node:path";
import * as fc from "fast-check";
import { expect } from "vitest";
import { csvLines, markdownLines } from "../../src/cli/screens/sheet.js";
import { checklist, DO, planned } from "../support/plans.js";
import { APPROVE, test } from "../support/project.js";

const costs = (usd: number) =>
  `echo '{"cost_usd": ${usd}, "input_tokens": 10, "output_tokens": 5}' > "$AUTOLOOP_USAGE_FILE"`;

test("every artifact of a goal's run has its shape and its formats", async ({ create }) => {
  const project = create({
    files: { value: "no\n" },
    builder: [
      `${costs(1)}; autoloop emit continue "half way" > /dev/null; autoloop task add --soft Tidy up > /dev/null; say First.`,
      `${costs(2)}; echo yes > value; echo plan > "$AUTOLOOP_STATE_DIR/plan.md"; say Second.`,
    ],
    reviewer: [`${costs(0.5)}; ${APPROVE}`],
  });
  const { runId } = await project.run("--check", "grep yes value");
  const inspect = (...words: string[]) => project.json("inspect", ...words);
  const text = async (...words: string[]) => (await project.cli("inspect", ...words)).stdout;

  expect(await inspect("prompt", "2", ".")).toEqual({ runId, round: 2, role: "builder", prompt: project.prompt(2) });
  expect(await text("output", runId, "1", "--format", "md")).toBe("```\nFirst.\n\n```\n");
  expect(await text("scratchpad", "--format", "md")).toMatch(
    /^## Iteration 1 \(builder\)\n\n```\nFirst\.\n```\n\n## Iteration 2/,
  );
  const round = {
    role: "builder",
    elapsed_s: expect.any(Number),
    exit_code: 0,
    timed_out: false,
    outcome: "completed",
    run_id: runId,
  };
  expect(await inspect("metrics", runId)).toEqual([
    { ...round, iteration: 1, event: "continue" },
    { ...round, iteration: 2, event: null },
  ]);
  expect(await text("metrics", "--format", "csv")).toMatch(
    /^iteration,role,event,elapsed_s,exit_code,timed_out,outcome\n1,builder,continue,[\d.]+,0,false,completed\n2,/,
  );
  const tokens = { inputTokens: 10, outputTokens: 5, cacheReadTokens: 0, cacheWriteTokens: 0, totalTokens: 15 };
  expect(await project.cli("inspect", "usage", "--limit", "1", "--json")).toMatchObject({
    json: {
      rows: [{ iteration: 2, role: "reviewer", ...tokens, costUsd: 0.5 }],
      totals: { totalTokens: 45, costUsd: 3.5 },
    },
    stderr: expect.stringContaining("only the latest 1 call"),
  });
  expect(await inspect("artifacts")).toMatchObject({
    ...{ runId, preset: "goal", status: "completed", durationMs: expect.any(Number), iterations: 2 },
    ...{ events: { byType: { "round.ended": 3 } }, artifacts: { calls: 3 } },
    output: { commits: 0, filesChanged: 1, journalSizeBytes: expect.any(Number) },
    documents: [{ path: expect.stringMatching(/plan\.md$/), bytes: 5 }],
  });
  expect(await inspect("diff", runId, "1", "2")).toMatchObject({
    ...{ run_id: runId, iterA: 1, iterB: 2, prompt: { changed: true }, cost: { a: 1, b: 2, delta: 1 } },
    ...{ output: { onlyInA: ["First."], onlyInB: ["Second."] }, events: { onlyInA: ["continue"], onlyInB: [] } },
  });
  expect(await text("tasks", "--format", "md")).toContain("| task-1 | open | normal | true | Tidy up |");
  await project.cli("memory", "add", "learning", "Values are words");
  expect(JSON.parse(await text("memory", "--format", "json"))).toMatchObject({
    type: "learning",
    text: "Values are words",
  });
  expect(await inspect("memory", runId)).toMatchObject({ project: [{ id: "mem-1" }], run: [] });
  expect(await inspect("progress")).toMatchObject({ name: null, series: [] });
  expect(await project.cli("inspect", "coordination", "--format", "csv")).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("Use one of: terminal, text, md, json."),
  });
});

test("the journal is filtered by topic and round, with what agents emitted", async ({ create }) => {
  const project = create({ builder: ['autoloop emit continue "half way"', "say Done."], files: { a: "" } });
  const first = await project.run("--review", "off");
  const topics = async (...flags: string[]) =>
    (await project.json("inspect", "journal", ...flags)).map(({ topic }) => topic);
  expect(await topics("--iter", "1")).toEqual(["iteration.start", "continue", "iteration.finish"]);
  expect(await topics("--topic", "loop", "--topic", "continue")).toEqual(["loop.start", "continue", "loop.complete"]);
  expect(await topics("--limit", "1")).toEqual(["loop.complete"]);
  const { stdout } = await project.cli("inspect", "journal", "--iter", "1", "--format", "json");
  const common = { run: first.runId, iteration: 1, ts: expect.stringMatching(/Z$/), v: 1 };
  expect(
    stdout
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line)),
  ).toMatchObject([
    { ...common, type: "round.started", role: "builder", fields: { suggested_roles: "builder" } },
    { ...common, source: "agent", payload: "half way" },
    {
      ...common,
      type: "round.ended",
      report: { end: { kind: "completed" } },
      fields: { exit_code: "0", timed_out: "false" },
    },
  ]);
  const second = await project.run("--review", "off");
  expect(await project.json("inspect", "journal", "--all-runs", "--topic", "loop.start")).toMatchObject([
    { run: first.runId },
    { run: second.runId },
  ]);
});

test("a plan's items are found from it, and their cost is counted once", async ({ create }) => {
  const project = planned(create, checklist("one", "two"), { work: `${costs(1)}; ${DO}` });
  const { runId } = await project.plan("--check", "test -f PLAN.md", "--review", "off");
  const children = [1, 2].map((number) => ({ run_id: `${runId}.${number}`, status: "completed", cost_usd: 1 }));
  expect(await project.json("loops", "show")).toMatchObject({ preset: "plan", cost_usd: 2, children });
  expect(await project.json("loops", "show", `${runId}.2`)).toMatchObject({ parent_run_id: runId, trigger: "plan" });
  expect((await project.json("stats")).presets).toMatchObject([{ preset: "plan", runs: 1, costUsd: 2 }]);
  expect((await project.json("inspect", "usage")).totals.costUsd).toBe(2);
  expect((await project.json("inspect", "usage", `${runId}.1`)).totals.costUsd).toBe(1);
  expect((await project.json("inspect", "chain")).steps).toMatchObject([{ name: "one" }, { name: "two" }]);
  expect((await project.json("inspect", "artifacts")).output.commits).toBe(2);
  expect((await project.json("inspect", "prompt", "1")).error.next).toContain(`${runId}.1`);
  expect(await project.json("verify")).toMatchObject({ reconcile: "confirmed", ranChecks: ["test -f PLAN.md"] });
  expect((await project.json("runs", "clean", "--max-age", "0")).removed).toEqual([runId]);
  expect((await project.json("loops", "show", `${runId}.1`)).error.code).toBe("unknown_run");
});

const PAIR = {
  "presets/pair/autoloops.toml": `review.enabled = false
acceptance.review = "off"
acceptance.verify_cmd = "test -f {{STATE_DIR}}/made && test -f {{PRESET_DIR}}/topology.toml"
progress.metric_cmd = "cat value"
`,
  "presets/pair/topology.toml": `[[role]]
id = "maker"
prompt = "Make it."
emits = ["made"]

[[role]]
id = "closer"
prompt = "Close it."
emits = ["task.complete"]

[handoff]
"loop.start" = ["maker"]
made = ["closer"]
`,
  ".autoloop/profiles/strict/pair/maker.md": "Be strict.\n",
  value: "1\n",
};

const PAIR_ROLES = {
  maker: [
    `${costs(1)}; echo $((count + 1)) > value; touch "$AUTOLOOP_STATE_DIR/made"
    autoloop emit issue.discovered "id=i1; summary=slow start, at times; owner=maker"
    autoloop emit slice.started 'id=s1 description="the first; of two"'
    autoloop emit task.complete; autoloop emit made`,
  ],
  closer: [
    `autoloop emit issue.resolved "id=i1 resolution=cached it"; autoloop emit slice.committed id=s1 commit_hash=abc123
    autoloop emit task.complete`,
  ],
};

test("a preset's run shows its routes, refusals, metric, coordination and profiles", async ({ create }) => {
  const project = create({ files: PAIR, roles: PAIR_ROLES });
  await project.cli(...project.runArgs("pair", "Make it", "--profile", "repo:strict"));
  const inspect = (...words: string[]) => project.json("inspect", ...words);
  expect(await inspect("journal", "--topic", "iteration.start,event.invalid")).toMatchObject([
    { iteration: 1, fields: { recent_event: "loop.start", suggested_roles: "maker", allowed_events: "made" } },
    { iteration: 1, fields: { emitted: "task.complete" } },
    { iteration: 2, fields: { recent_event: "made" } },
  ]);
  expect((await inspect("progress")).series.at(-1)).toMatchObject({ value: 2 });
  expect(await inspect("coordination")).toMatchObject({
    issues: [
      { id: "i1", status: "resolved", summary: "slow start, at times", owner: "maker", resolution: "cached it" },
    ],
    slices: [{ id: "s1", status: "committed", description: "the first; of two" }],
    commits: [{ slice: "s1", commit_hash: "abc123" }],
  });
  expect((await inspect("profiles")).fragments).toMatchObject([{ profile: "repo:strict", role: "maker" }]);
  expect((await inspect("profiles", "pair")).fragments).toEqual([]);
  expect(await inspect("topology")).toMatchObject({
    ...{ name: "pair", completion: "task.complete", warnings: [], handoff: { made: ["closer"] } },
    roles: [{ id: "maker", emits: ["made"] }, { id: "closer" }],
  });
  expect((await project.cli("inspect", "topology", "presets/pair", "--format", "graph")).stdout).toBe(
    "[start] --loop.start--> [maker]\n[maker] --made--> [closer]\n[closer] --task.complete--> [done]\n",
  );
});

test("a chain's steps are inspected by their ids, verified with their own paths, and paid for once", async ({
  create,
}) => {
  const project = create({ files: PAIR, roles: PAIR_ROLES });
  const { runId } = (await project.cli(...project.runArgs("--chain", "pair,pair", "Make it"))).json;
  const steps = [1, 2].map((number) => ({ name: "pair", runId: `${runId}.${number}`, costUsd: 1 }));
  expect(await project.json("inspect", "chain")).toMatchObject({ outcome: "all_steps_complete", steps });
  expect(await project.json("loops", "show", `${runId}.2`)).toMatchObject({ preset: "pair", trigger: "chain" });
  expect((await project.json("inspect", "metrics")).map(({ run_id, role }) => `${run_id.at(-1)} ${role}`)).toEqual([
    "1 maker",
    "1 closer",
    "2 maker",
    "2 closer",
  ]);
  expect((await project.json("inspect", "prompt", "1", "--run", `${runId}.2`)).prompt).toBe(project.prompt(2, "maker"));
  expect((await project.json("stats")).presets).toMatchObject([{ runs: 1, costUsd: 2 }]);
  expect((await project.json("verify")).reconcile).toBe("confirmed");
  rmSync(join(project.dir, ".autoloop/runs", `${runId}.1`, "made"));
  expect(await project.json("verify")).toMatchObject({ reconcile: "false_done", failures: [{ exitCode: 1 }] });
});

test("doctor gives the file and line of each fault in the project's presets", async ({ create }) => {
  const topology = PAIR["presets/pair/topology.toml"];
  const faulty = {
    "presets/autofix/autoloops.toml": "",
    "presets/autofix/topology.toml": topology.replace('made = ["closer"]', 'made = ["maker"]'),
    "presets/torn.toml": "\n[[role\n",
  };
  const project = create({ files: { ...PAIR, ...faulty }, as: "claude" });
  const { code, json } = await project.cli("doctor", "--json");
  const found = (preset: string, status: string, detail: RegExp) => ({
    name: `preset ${preset}`,
    status,
    detail: expect.stringMatching(detail),
  });
  expect([code, json.checks.filter(({ name }) => name.startsWith("preset"))]).toEqual([
    2,
    [
      found("autofix", "warn", /topology\.toml, line [67]: .*closer.*orphan-role/),
      found("autofix", "warn", /topology\.toml, line \d+: .*completion-unreachable/),
      found("pair", "ok", /no fault/),
      found("torn", "fail", /torn\.toml, line 2/),
    ],
  ]);
});

test.for([
  [[], /Use one of: prompt, output, journal/],
  [["metrics", "--format", "cvs"], /--format cannot be "cvs"/],
  [["metrics", "--format", "csv", "--json"], /--json cannot go with --format csv/],
  [["metrics", "--topic", "x"], /has no flag --topic/],
  [["journal", "3"], /no use for "3"/],
  [["journal", "--iter", "last"], /--iter cannot be "last"/],
  [["journal", "some-run", "--all-runs"], /cannot go with one run/],
  [["diff", "1"], /needs two rounds/],
  [["topology"], /No preset is named/],
  [["topology", "autocod"], /Did you mean autocode/],
  [["topology", "autoresearh"], /Did you mean autoresearch/],
  [["usage"], /No run has been made/],
])("inspect %j is bad input", async ([words, message], { create }) => {
  expect(await create({ git: "none" }).cli("inspect", ...words)).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(message),
  });
});

test("whatever a cell holds, it stays one cell of text in CSV and in Markdown", () => {
  const text = fc.string({ unit: fc.constantFrom(..."=+-@\t\r\n\"',;|\\`<[ a1\x1b") });
  fc.assert(
    fc.property(text, (cell) => {
      const table = { head: ["a", "b"], rows: [[cell, -1]] };
      const [, quoted, bare] = /^(?:"((?:[^"]|"")*)"|([^",;\r\n]*)),-1$/.exec(csvLines(table)[1]);
      expect(quoted ?? bare).not.toMatch(/^(\s*[=+@-]|[\t\r])/);
      expect(markdownLines([table])[2].replace(/\\./g, "")).toMatch(/^\| [^|`<[\r\n]* \| -1 \|$/);
    }),
    { seed: 7, numRuns: 500 },
  );
});
