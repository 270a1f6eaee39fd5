import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect } from "vitest";
import { flat, test, write } from "../support/project.js";

const PLAN = ".loopy/LOOPY_PLAN.md";
const ITEMS = `# Plan

## Phase: build
<!-- loopy:phase build -->
- [ ] fix: one

## Phase: polish
<!-- loopy:phase polish -->
- [ ] two
`;
const planWith = (frontMatter: string) => `---\n${frontMatter}\n---\n${ITEMS}`;
const BUILD = 'echo made > "$(echo "$AUTOLOOP_ITEM" | tr -cd a-z).txt"; say "first line"; say "last line"';

function loopy(create, files: Record<string, string> = { [PLAN]: ITEMS }, setup = {}) {
  const project = create({
    files,
    builder: [BUILD],
    roles: { planner: [`${write(PLAN, ITEMS)}say Planned.`] },
    ...setup,
  });
  return {
    ...project,
    go: (...flags: string[]) => flat(project.cli("--json", "--review=off", ...flags)),
    subjects: (branch = "HEAD") => project.git("log", "--format=%s", branch).split("\n"),
    global(name: string, text: string) {
      mkdirSync(join(project.env.HOME, ".loopy"), { recursive: true });
      writeFileSync(join(project.env.HOME, ".loopy", name), text);
    },
  };
}

test("Loopy's usual line writes a plan, builds it on a branch, and commits in Loopy's words", async ({ create }) => {
  const project = loopy(create, {});
  const run = await project.go("--agent", "agent", "--prompt", "Make two things", "--git-branch", "loopy/two");
  expect(run).toMatchObject({ code: 0, outcome: "unverified", plan: { landed: 2, target: "loopy/two" } });
  expect(project.prompt(1, "planner")).toMatch(/Make two things.*loopy:phase.*\.loopy\/LOOPY_PLAN\.md/s);
  expect(project.subjects().slice(0, 2)).toEqual(["loopy: feat two", "loopy: fix one"]);
  expect(project.subjects("main")).toEqual(["Start"]);
});

test("--mode plan and --confirm stop at the written plan, and --resume builds it", async ({ create }) => {
  for (const [flags, code] of [
    [["--mode", "plan"], 0],
    [["--confirm"], 4],
  ] as const) {
    const project = loopy(create, {});
    const drafted = await project.go("-b", "agent", "--plan", "Users need things", "--auto-phase=false", ...flags);
    expect(drafted).toMatchObject({ code, stopReason: "plan_drafted" });
    expect(project.prompt(1, "planner")).toMatch(/Users need things.*requirements.*without phases/s);
    expect(project.calls()).toBe(0);
    expect(await project.go("--resume")).toMatchObject({ code: 0, runId: drafted.runId, plan: { landed: 2 } });
  }
});

test("--resume passes over later goals, may raise limits, and changes nothing else", async ({ create }) => {
  const project = loopy(create);
  const first = await project.go("-b", "agent", "--max-iterations", "1", "--git-branch", "b");
  expect(first).toMatchObject({ code: 3, stopReason: "max_iterations", plan: { landed: 1 } });
  await project.go("run", "Plan a party", "-b", "echo Done");
  expect(await project.json("status")).not.toHaveProperty("plan");
  expect((await project.go("--resume", "--git-branch", "c")).stderr).toMatch(/cannot change the git branch/);
  const again = await project.go("--continue", "--git-branch", "b", "--max-iterations", "5", "--max-minutes", "9");
  expect(again).toMatchObject({ code: 0, runId: first.runId, plan: { landed: 2 } });
});

const REFUSED: [string[], RegExp][] = [
  [["--git-commit=false"], /--git-commit=false is not supported.*--git-branch/],
  [["--prompt-template", "t.md"], /--prompt-template is not supported.*guardrails/],
  [["--state", "s.json"], /--state is not supported.*plan status --json/],
  [["--activity-log", "a", "--dry-run"], /--activity-log is not supported/],
  [["add-judge", "--force"], /add-judge.*--review each/],
  [["reset"], /autoloop plan reset/],
  [["--resume", "--prompt", "x"], /takes no --prompt/],
  [["--resume", "--plan", "x"], /takes no --plan/],
  [["--resume"], /No plan has been run here/],
  [["plan", "status"], /No plan has been run here/],
  [["--prompt", ""], /empty/],
  [["--mode", "plan"], /nothing to plan from/],
  [["--mode", "fast"], /--mode cannot be "fast"/],
  [["--confirm=maybe"], /--confirm=false/],
  [["--max-minutes", "soon"], /--max-minutes cannot be "soon"/],
  [["--phase", "biuld"], /Did you mean|Its phases are/],
  [["--plan", "a.md", "--plan-doc", "b.md"], /Several plans were named/],
  [["--plan", "gone.md"], /no plan file.*gone\.md/],
  [["hint"], /one thing at a time/],
  [["run", "a goal", "--backoff-ms", "0"], /`run` has no flag --backoff-ms/],
];

test("what cannot be done is refused by name, in one line, and starts nothing", async ({ create }) => {
  const project = loopy(create);
  for (const [args, words] of REFUSED) {
    const { code, stderr } = await project.cli(...args);
    expect([args, code, stderr.trim().split("\n")]).toEqual([args, 1, [expect.stringMatching(words)]]);
  }
  expect(await project.json("loops", "--all")).toEqual([]);
});

test("a knob with no counterpart draws one line, and a value that holds anyway draws none", async ({ create }) => {
  const project = loopy(create, { [PLAN]: planWith("rotateBytes: 9\nmax_iteration: 3\nbackoff_ms: 5000\nphase: ''") });
  project.global("config.yml", "defaults:\n  fix_budget: 2\n");
  const fine = ["--git-commit", "--single-task", "--backoff-ms", "0", "--include-last-output", "--no-stream"];
  const { code, stderr } = await project.cli(
    "-b",
    "agent",
    "--guardrail-repeat-limit",
    "3",
    "--git-branch",
    "",
    ...fine,
  );
  expect(code).toBe(0);
  expect(stderr.trim().split("\n")).toEqual([
    expect.stringMatching(/--guardrail-repeat-limit has no effect/),
    expect.stringMatching(/LOOPY_PLAN.md: max_iteration is not a setting.*Did you mean max_iterations/),
    expect.stringMatching(/LOOPY_PLAN.md: rotateBytes has no effect/),
    expect.stringMatching(/config.yml: fix_budget has no effect/),
  ]);
});

test("a refusal in front matter stops a run but not a dry run, and a flag lifts it", async ({ create }) => {
  const project = loopy(create, { [PLAN]: planWith("agent_command: agent\ngit: { commit: false }") });
  expect(await project.go()).toMatchObject({
    code: 1,
    error: { message: expect.stringContaining("git.commit=false") },
  });
  expect(await project.go("--dry-run")).toMatchObject({
    code: 0,
    open: 2,
    stderr: expect.stringContaining("git.commit"),
  });
  expect(await project.go("--git-commit")).toMatchObject({ code: 0, plan: { landed: 2 } });
});

test("flags win over front matter, that over autoloops.toml, and that over the global config", async ({ create }) => {
  const front = "maxMinutes: 7\nmax_iterations: 8\ngit_commit_message: 'did {task_summary}'\ntest_command: ''";
  const project = loopy(create, {
    [PLAN]: planWith(`${front}\nhooks: { pre_iteration: 'echo pre >> "$LAB/hooks"', onFailure: '' }`),
    "autoloops.toml": '[event_loop]\nmax_runtime = "3m"\n[acceptance]\nverify_cmd = "true toml"\n',
  });
  const hooks = { postIteration: 'echo post >> "$LAB/hooks"' };
  project.global("config.json", `\uFEFF${JSON.stringify({ agentCommand: "agent", test_command: "false", hooks })}`);
  const { code, stderr } = await project.go("--max-iterations", "9");
  expect(code).toBe(0);
  expect(stderr).toMatch(/agent +agent.*check +true toml.*limits +9 rounds.* 7m in all/s);
  expect(project.subjects()[0]).toBe("did two");
  expect(project.labFile("hooks")).toBe("pre\npost\npre\npost\n");
});

test("another tool's plan keeps its own front matter and messages, and gets no .loopy folder", async ({ create }) => {
  const plan = "---\nmode: agent\ndescription: Tasks\n---\n- [ ] one\n- [ ] two\n";
  const project = loopy(create, { "TODO.md": plan }, { builder: [BUILD, "say Nothing."] });
  const { code, stderr } = await project.go("plan", "-b", "agent");
  expect([code, project.subjects()[0], existsSync(join(project.dir, ".loopy"))]).toEqual([3, "one", false]);
  expect(stderr).not.toContain("autoloop: ");
});

test("phases can be chosen, and a dry run shows the choice", async ({ create }) => {
  const project = loopy(create);
  expect(await project.go("--dry-run", "--skip-phase", "build")).toMatchObject({ open: 1, lanes: [["2"]] });
  expect(await project.go("-b", "agent", "--phase", "build", "--phase-only")).toMatchObject({ plan: { landed: 1 } });
  expect(await project.json("plan", "status")).toMatchObject({ lastStatus: "phase-complete", currentPhase: "build" });
  expect((await project.go("--resume")).stderr).toMatch(/has finished, and its plan has 1 open item/);
});

test("a phase can be named by its heading, whatever its punctuation or script", async ({ create }) => {
  const project = loopy(create, { [PLAN]: "# Plan\n\n## Setup (first)\n- [ ] one\n\n## तैयारी\n- [ ] two\n" });
  expect(await project.go("--dry-run", "--skip-phase", "Setup (first)")).toMatchObject({ open: 1, lanes: [["2"]] });
  expect(await project.go("--dry-run", "--phase", "तैयारी")).toMatchObject({ open: 1, lanes: [["2"]] });
});

test("a dry run with a prompt runs no agent and writes nothing", async ({ create }) => {
  const project = loopy(create, {});
  const { code, stdout } = await project.cli("plan", "--dry-run", "--prompt", "Make things", "-b", "agent");
  expect([code, project.calls("planner"), readdirSync(project.dir)]).toEqual([0, 0, [".git"]]);
  expect(stdout).toMatch(/would write .*PLAN\.md/);
});

test("a worktree is made where it is asked for, from a plan named the early way", async ({ create }) => {
  const project = loopy(create, { "work.md": ITEMS });
  const run = await project.go(
    "-b",
    "agent",
    "--plan",
    "work.md",
    "--git-worktree",
    "../tree",
    "--git-worktree-branch",
    "w",
  );
  expect([run.code, project.labFile("tree/two.txt"), project.read("two.txt")]).toEqual([0, "made\n", null]);
  expect(project.subjects("w")).toHaveLength(3);
});

test("hints and guardrails reach every later prompt, and an agent cannot add a hint", async ({ create }) => {
  const files = { [PLAN]: ITEMS, ".loopy/guardrails.md": "Mind the gap\n", "sub/keep": "" };
  const project = loopy(create, files, { builder: [`autoloop hint sneaky 2> "$LAB/refusal"; ${BUILD}`] });
  await project.start(["hint", "Use\ntabs"], { cwd: join(project.dir, "sub") }).done;
  await project.cli("hint", "Use spaces");
  expect(await project.json("hint", "--pop")).toMatchObject({ dropped: ["Use spaces"], hintCount: 1 });
  await project.go("-b", "agent");
  expect(project.read(".loopy/hints.md")).toMatch(/^- \d{4}-\S+Z Use tabs\n$/);
  for (const call of [1, 2]) expect(project.prompt(call)).toMatch(/Use tabs.*Mind the gap/s);
  expect(project.labFile("refusal")).toContain("An agent cannot use `autoloop hint`");
  expect(await project.json("plan", "status")).toMatchObject({ lastHint: "Use tabs", hintCount: 1 });
  await project.cli("hint", "--reset");
  expect(project.read(".loopy/hints.md")).toBe("");
});

test("status has Loopy's fields through failure and success", async ({ create }) => {
  const project = loopy(create, undefined, { builder: ["touch broken", `rm -f broken; ${BUILD}`] });
  const check = "if [ -e broken ]; then echo; echo it broke; exit 1; fi";
  await project.go("-b", "agent", "--test-command", check, "--item-iterations", "1");
  const failed = await project.json("plan", "status");
  expect(failed).toMatchObject({ iteration: 1, currentPhase: "build", lastStatus: "failure", lastError: "it broke" });
  expect(failed).toMatchObject({ lastTest: expect.stringMatching(/^fail @ 2/), isAgentRunning: false });
  expect(failed.lastBytes).toBe(Buffer.byteLength(project.prompt(1)));
  expect((await project.json("status")).plan).toEqual(failed);
  await project.go("--resume");
  expect((await project.cli("status")).stdout).toMatch(
    /Iteration: 3\nCurrent phase: polish\nLast status: complete\nLast test: pass @ .*\nLast error: n\/a\nLast hint: n\/a\nLast hint at: n\/a\nHint count: 0\nLast bytes: \d+\nUpdated at: 2/,
  );
});

test("an item that stalls leaves a sign in the guardrails", async ({ create }) => {
  const project = loopy(create, undefined, { builder: ["say Nothing."] });
  await project.go("plan", "-b", "agent");
  expect(project.read(".loopy/guardrails.md")).toMatch(/## Signs\n- \S+ "fix: one" did not land/);
  expect(await project.json("plan", "status")).toMatchObject({ lastStatus: "guardrail-stop", fileThrashCount: 3 });
});

test("init writes a plan that reads and never overwrites; reset archives it", async ({ create }) => {
  const project = loopy(create, { ".loopy/hints.md": "- mine\n" });
  expect((await project.json("plan", "init")).map(({ created }) => created)).toEqual([true, false]);
  expect(await project.go("--dry-run")).toMatchObject({ open: 3, stderr: "" });
  const { archive } = await project.json("plan", "reset");
  expect(readFileSync(join(archive, "hints.md"), "utf8")).toBe("- mine\n");
  expect(readdirSync(join(project.dir, ".loopy"))).toEqual(["archive"]);
});

test("--stream mirrors each line once, and --no-emoji leaves out the ticks", async ({ create }) => {
  const { stdout } = await loopy(create).cli("-b", "agent", "--review=off", "--stream", "--no-emoji", "--json=false");
  expect(stdout.match(/^\d \| .*/gm)).toEqual(["1 | first line", "1 | last line", "2 | first line", "2 | last line"]);
  expect(stdout).toMatch(/\+ fix: one/);
  expect(stdout).not.toContain("✓");
});

test("Loopy's flags have a help page of their own", async ({ create }) => {
  const project = create();
  expect((await project.cli("help", "plan")).stdout).toMatch(/^(?!.*--backoff-ms).*autoloop help loopy/s);
  expect((await project.cli("--resume", "--help")).stdout).toContain("--backoff-ms");
});

test("status and emit load no YAML, Markdown or prompt library, even after a plan", async ({ create }) => {
  const project = loopy(create);
  await project.go("-b", "agent");
  const hook = `import { registerHooks } from "node:module";
    registerHooks({ load: (url, context, next) => (url.startsWith("file:") && console.error(url), next(url, context)) });`;
  writeFileSync(join(project.lab, "hook.mjs"), hook);
  const loaded = async (...args: string[]) => {
    const { stderr } = await project.start(args, { env: { NODE_OPTIONS: `--import=${project.lab}/hook.mjs` } }).done;
    const files = stderr.match(/(?<=^file:\/\/).*/gm).filter((file) => dirname(file).endsWith("dist"));
    return files.map((file) => readFileSync(file, "utf8")).join("");
  };
  const libraries = /tag:yaml\.org|linkify|node:readline/;
  expect(libraries.test(await loaded("--dry-run"))).toBe(true);
  for (const args of [["status"], ["emit", "x"]]) expect(libraries.test(await loaded(...args))).toBe(false);
});
