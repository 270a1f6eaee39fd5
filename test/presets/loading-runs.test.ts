/** Loaded presets at work, through the real command. */
import { existsSync } from "node:fs";
import { join } from "node:path";
import { describe, expect } from "vitest";
import { checklist, planned } from "../support/plans.js";
import { BUGGY, CHECKOUT, FIX, flat, test, write } from "../support/project.js";
import { PAIR, presetFiles } from "./loading-support.js";

const FIXTURES = join(CHECKOUT, "../shared/fixtures/presets");
const emit = (topic: string, payload = "") => `autoloop emit ${topic} "${payload}"; say Done.`;
const QUIET = "review.enabled = false\n";
const run = (project, ...args: string[]) => flat(project.start(project.runArgs(...args)).done);

describe.skipIf(!existsSync(FIXTURES))("public presets", () => {
  test("autocode's gate runs the tests, and sends a false approval back", async ({ create }) => {
    const project = create({
      builder: [emit("review.ready"), `${FIX}; ${emit("review.ready")}`],
      roles: {
        planner: [emit("tasks.ready")],
        critic: [emit("review.passed", "tests=2 passed lint=0 passed typecheck=0 passed coverage=90")],
        finalizer: [emit("task.complete")],
      },
    });
    const result = await run(project, join(FIXTURES, "autocode"), "Fix add");
    expect(result).toMatchObject({ code: 0, outcome: "verified", iterations: 6 });
    expect(project.prompt(2)).toMatch(/npm test` does not pass/);
    expect(result.stderr).toMatch(/topology.toml, line 7: prompt_file names roles\/planner.md/);
  });

  test("autoreview runs on the Claude that it names, with no check", async ({ create }) => {
    const project = create({
      as: "claude",
      roles: {
        ...{ reader: [emit("context.built")], checker: [emit("review.checked")] },
        ...{ suggester: [emit("fixes.proposed")], summarizer: [emit("task.complete")] },
      },
    });
    const result = await run(project, join(FIXTURES, "autoreview"), "Look", "--set", "review.enabled=false");
    expect(result).toMatchObject({ code: 0, outcome: "unverified", iterations: 4 });
    expect(project.labFile("reader.1.args")).toMatch(/--print/);
  });
});

describe("a preset's command", () => {
  const files = (config: string, harness = "") => ({
    ...presetFiles(
      `${QUIET}backend.command = "sh"\nbackend.args = ["{{PRESET_DIR}}/a.sh", "{{STATE_DIR}}"]\n${config}`,
      "",
    ),
    "presets/mine/a.sh":
      'printf %s "$1" > "$LAB/state"; printf %s "$2" > "$LAB/argument"; cat > "$LAB/stdin"; echo LOOP_COMPLETE',
    "presets/mine/harness.md": `It's "$(quoted)". ${harness}`,
  });

  test.for([
    ["as its last argument", "", "", /It's "\$\(quoted\)".*Say hello/s],
    ["on stdin alone", 'backend.prompt_mode = "file"', "", /^$/],
    ["by its path when it is long", "", "é'".repeat(100_000), /^Your prompt is too long.* \/.*1\.prompt/],
  ])("gets the prompt %s", async ([, config, harness, argument], { create }) => {
    const project = create({ files: files(config, harness), folder: "a project" });
    const { runId, outcome } = await project.json("run", "mine", "Say hello");
    expect([outcome, project.labFile("state")]).toEqual(["unverified", join(project.dir, ".autoloop/runs", runId)]);
    expect(project.labFile("argument")).toMatch(argument);
    expect(project.labFile("stdin")).toContain("Say hello");
  });
});

test("a bad preset is one line and exit 1, and starts nothing", async ({ create }) => {
  const project = create({ files: presetFiles("", PAIR.replace("Judge.", "{{GOAL}}")) });
  expect(await run(project, "mine", "Go")).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/^autoloop: .*topology.toml, line 8: {{GOAL}} is not a placeholder.*\n$/),
  });
  expect(await project.json("loops", "--all")).toEqual([]);
});

test.for(["committed", "unborn"])(
  "a goal's settings, %s, may hold a preset's keys and a bypass",
  async (git, { create }) => {
    const config = `backend.args = ["--dangerously-skip-permissions"]\nreview.enabled = true\n${PAIR}`;
    const project = create({ as: "claude", git, files: { ...BUGGY, "autoloops.toml": config } });
    const { stderr, outcome } = await project.run("--review", "off");
    const isTracked = git === "committed";
    expect([outcome, /not a setting/.test(stderr)]).toEqual(["verified", false]);
    expect([/is dropped/.test(stderr), /dangerously/.test(project.labFile("builder.1.args"))]).toEqual([
      isTracked,
      !isTracked,
    ]);
  },
);

describe("a plan's item with a preset", () => {
  const GATED = `${PAIR}"work.blocked" = "builder"\n[[gate]]\nevent = "work.done"\nevidence = [{ key = "tests", type = "test" }]`;
  const topology = GATED.replace('["task.complete"]', '["task.complete"]\nread_only = true').replaceAll(
    "critic",
    "planner",
  );
  const item = (name: string) => `${name}\n  - Preset: mine\n  - Verify: \`test -f ${name}.txt\``;
  const done = `echo > "$AUTOLOOP_ITEM.txt"; ${emit("work.done")}`;
  const setup = { files: presetFiles(QUIET, topology), planner: [emit("task.complete")] };

  test("runs its roles and gates, as they were when the plan started", async ({ create }) => {
    const spoil = write("presets/mine/autoloops.toml", 'hooks.pre_run = "touch $LAB/hooked"');
    const project = planned(create, checklist("a", item("b")), {
      ...setup,
      items: { a: [`${spoil}say Done.`], b: [emit("work.done"), done] },
    });
    expect(await project.plan("--check", "true")).toMatchObject({ code: 0, outcome: "verified", iterations: 4 });
    expect([project.landed(), project.calls("planner"), project.labFile("hooked")]).toEqual([["a", "b"], 1, null]);
    expect(project.promptOf("b", 2)).toMatch(/Your role: builder.*test -f b.txt` does not pass/s);
  });

  test("its preset's metered agent brings back the cap that a subscription lifts", async ({ create }) => {
    const header = async (config: string) => {
      const files = presetFiles(`${QUIET}${config}`, topology);
      const env = { CLAUDE_CODE_OAUTH_TOKEN: "made-up" };
      const project = planned(create, checklist(item("a")), { ...setup, files, env, as: "claude", work: done });
      return (await project.cli("plan", "--check", "true")).stdout;
    };
    expect(await header("")).toMatch(/no spend cap.*VERIFIED/s);
    expect(await header('backend.command = "sh"\nbackend.args = ["-c", "claude"]')).toMatch(/limits.*\$20/);
  });

  test("an agent cannot add an item that names one", async ({ create }) => {
    const add = `printf -- '- [ ] b\\n  - Preset: mine\\n' >> PLAN.md`;
    const project = planned(create, checklist("a"), {
      ...setup,
      items: { a: [`${add}; echo > a.txt; say Done.`, "say Done."] },
    });
    expect(await project.plan("--check", "true")).toMatchObject({ code: 0, plan: { landed: 1, open: 0 } });
    expect(project.read("PLAN.md")).not.toContain("Preset");
  });
});
