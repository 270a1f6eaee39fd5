import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import * as fc from "fast-check";
import { parse } from "smol-toml";
import { describe, expect } from "vitest";
import { withKey } from "../../src/workflows/toml-edit.js";
import { BUGGY, FIX, flat, test } from "../support/project.js";
import { done, solo } from "./solo.js";

const roles = { maker: [`echo made > made; ${done()}`] };
const run = (project, ...args: string[]) => flat(project.cli(...project.runArgs(...args)));
const OWN_AGENT = 'backend = { command = "agent", args = ["--own"], prompt_mode = "stdin" }';

describe("run", () => {
  test("a preset goes by its name, its file or a flag, with or without `run`", async ({ create }) => {
    const project = create({ files: solo("maker") });
    const lines = [
      ["run", "maker"],
      ["maker"],
      ["./presets/maker.toml"],
      ["-p", "maker"],
      ["run", "--preset-file", "presets/maker.toml"],
    ];
    const runs = await Promise.all(
      lines.map((line) => project.json(...line, "now", "run", "it", "-b", "agent", "--dry-run")),
    );
    expect(runs).toMatchObject(lines.map(() => ({ preset: "maker", goal: "now run it", roles: ["maker"] })));
    expect([project.calls("maker"), existsSync(project.home)]).toEqual([0, false]);
  });

  test("other words, and a quoted goal that starts with a preset's name, stay a goal", async ({ create }) => {
    const project = create({ files: solo("maker") });
    for (const words of [["automate", "the", "build"], ["maker is slow"], ["--", "maker", "--help"]]) {
      const dry = await project.start(["run", "--json", "-b", "agent", "--dry-run", ...words]).done;
      expect([dry.json.goal, dry.json.preset]).toEqual([words.join(" ").replace("-- ", ""), undefined]);
    }
  });

  test.for<[string[], RegExp]>([
    [["run", "autocdoe", "Fix it"], /no preset "autocdoe".*Did you mean autocode/],
    [["autocdoe", "Fix it"], /Did you mean autocode/],
    [["run", "autoeverything"], /no preset.*autoloop list/],
    [["run", "automagic", "Fix it"], /no preset "automagic"/],
    [["run", "autodebug", "the", "crash"], /no preset "autodebug".*autofix/],
    [["run", "./gone", "Fix it"], /no preset ".\/gone".*autoloops.toml/],
    [["run", "Fix it", "--set", "a.b=1"], /--set is for a preset/],
    [["run", "Fix it", "--metric", "true"], /--metric is for a preset/],
    [["run", "maker", "--set", "nothing"], /key=value/],
    [["run", "maker", "--better", "faster"], /lower or higher/],
    [["run", "maker", "--chain", "maker"], /each say what to run/],
    [["run", "maker", "--automerge", "--no-worktree"], /rules out/],
    [["run", "maker", "--events", "presets/maker.toml"], /git tracks/],
    [["run", "maker", "--architect"], /`--architect` is not supported/],
    [["run", "--ultra", "Fix it"], /`--ultra` is not supported/],
    [["kanban", "--port", "4801"], /`kanban` is not supported.*autoloop plan/],
    [["acp"], /`acp` is not supported/],
    [["chain", "lsit"], /has no "lsit".*Did you mean list/],
    [["chain", "everything"], /has no "everything".*run, list/],
    [["run", "automerge"], /No worktree here has work/],
    [["run", "automerge", "--check", "true"], /no use for --check/],
    [["init", "--preset", "../up"], /cannot be named/],
    [["config", "set", "--preset", "maker", "a.b=1"], /--user.*--repo/],
    [["config", "set", "--user", "event_loop.max_iteration=1"], /Did you mean event_loop.max_iterations/],
    [["hooks", "show", "prerun"], /Did you mean pre_run/],
  ])("%j is refused", async ([args, words], { create }) => {
    expect(await create({ files: solo("maker") }).cli(...args)).toMatchObject({
      code: 1,
      stdout: "",
      stderr: expect.stringMatching(words),
    });
  });

  test("--set and the words after -- reach the run, and resume keeps them", async ({ create }) => {
    const project = create({
      files: solo("maker", OWN_AGENT.replace("stdin", "arg")),
      roles: { maker: ["say Later.", done()] },
    });
    const line = ["maker", "Make it", "--json", "--set", "event_loop.max_iterations=1", "--", "--json", "-x"];
    expect(await flat(project.start(line, { stdin: "" }).done)).toMatchObject({
      code: 3,
      stopReason: "max_iterations",
    });
    expect(await project.resume()).toMatchObject({ code: 0, preset: "maker" });
    for (const call of [1, 2]) expect(project.labFile(`maker.${call}.args`)).toMatch(/^--own --json -x .*Make it/s);
  });

  test("on resume, a role with settings of its own follows the run to a new agent", async ({ create }) => {
    const [[file, text]] = Object.entries(solo("maker", OWN_AGENT));
    const files = { [file]: text.replace("emits =", 'backend_args = ["--role"]\nemits =') };
    const project = create({ files, roles: { maker: [`[ "$1" = mended ] || exit 7; ${done()}`] } });
    expect((await project.cli("maker", "Make it")).code).toBe(2);
    expect(await project.resume("--agent", `${project.agent} mended`)).toMatchObject({ code: 0 });
  });

  test("--profile adds to a role, and --no-default-profiles leaves the usual ones out", async ({ create }) => {
    const fragments = {
      ".autoloop/profiles/terse/maker/maker.md": "Be terse.",
      ".autoloop/profiles/kind/maker/maker.md": "Be kind.",
    };
    const project = create({ files: { ...solo("maker", 'profiles.default = ["repo:terse"]'), ...fragments }, roles });
    await run(project, "maker", "Make it", "--profile", "repo:kind", "--no-default-profiles");
    expect(project.prompt(1, "maker").match(/Be \w+\./g)).toEqual(["Be kind."]);
  });

  test.for([
    [[], 1],
    [["--no-resume"], 2],
  ])("resume %j after a wave in which one branch failed runs %i of them", async ([flags, calls], { create }) => {
    const branch = `echo >> "$LAB/branches"; case $AUTOLOOP_RUN_ID in *.2) [ -e "$LAB/mended" ] || exit 1;; esac; say Seen.`;
    const lead = `if [ -e "$LAB/mended" ]; then ${done()}; else autoloop emit explore.parallel "$(printf -- '- one\\n- two')"; say Split.; fi`;
    const maker = [`case $AUTOLOOP_RUN_ID in *.*) ${branch};; *) ${lead};; esac`];
    const project = create({ files: solo("maker", "parallel.enabled = true"), roles: { maker } });
    expect(await run(project, "maker", "Look")).toMatchObject({ detail: expect.stringContaining("Branch 2") });
    const before = project.labFile("branches").length;
    writeFileSync(join(project.lab, "mended"), "");
    expect(await project.resume(...flags)).toMatchObject({ code: 0 });
    expect(project.labFile("branches").length - before).toBe(calls);
  });

  test("--metric and --better roll back a round that makes it worse", async ({ create }) => {
    const maker = ["echo 9 > size; say Tried.", "echo 2 > size; say Tried.", done()];
    const project = create({ files: { ...solo("maker"), size: "5\n" }, roles: { maker } });
    expect(await run(project, "maker", "Shrink it", "--metric", "cat size", "--better", "lower")).toMatchObject({
      code: 0,
      metric: { first: 5, best: 2 },
    });
  });

  test("--events writes lines of JSON, which are no part of the work", async ({ create }) => {
    const project = create();
    const summary = await project.run("--events", "log/events [1].ndjson");
    expect(summary).toMatchObject({ outcome: "verified", changes: { files: ["add.js"], discarded: [] } });
    const events = project
      .read("log/events [1].ndjson")
      .trimEnd()
      .split("\n")
      .map((line) => JSON.parse(line));
    expect([events[0], events.at(-1)]).toMatchObject([
      { type: "loop.start" },
      { type: "loop.finish", runId: summary.runId },
    ]);
  });

  test("AUTOLOOP_PROJECT_DIR moves what reads, and not what starts a run", async ({ create }) => {
    const [other, project] = [create({ files: solo("other") }), create({ files: solo("maker"), roles })];
    project.env.AUTOLOOP_PROJECT_DIR = other.dir;
    expect(await project.json("list")).toContainEqual(expect.objectContaining({ name: "other", origin: "project" }));
    await run(project, "maker", "Make it");
    expect([project.read("made"), other.read("made")]).toEqual(["made\n", null]);
  });
});

describe("worktrees", () => {
  const files = solo(
    "maker",
    'worktree = { enabled = true, branch_prefix = "bots" }\nacceptance.verify_cmds = ["test ! -e veto"]',
  );

  test("automerge merges the latest, or the one that is named, and calls no agent", async ({ create }) => {
    const project = create({ files, roles: { maker: [`touch made-$count; ${done()}`] } });
    const [first, second] = [await run(project, "maker", "One"), await run(project, "maker", "Two")];
    expect(await project.json("worktree", "show", first.runId)).toMatchObject({
      ...{
        run_id: first.runId,
        branch: `bots/${first.runId}`,
        base_branch: "main",
        worktree_path: first.worktree.path,
      },
    });
    expect(await project.json("automerge")).toMatchObject({ runId: second.runId, merged: { into: "main" } });
    expect(await project.json("run", "automerge", first.runId)).toMatchObject({ merged: { into: "main" } });
    expect([project.read("made-1"), project.read("made-2"), project.calls("maker")]).toEqual(["", "", 2]);
  });

  test("a merge that fails is no success, and unfinished work has to be named", async ({ create }) => {
    const project = create({ files, roles: { maker: [...roles.maker, "touch half; say Half."] } });
    await run(project, "maker", "One");
    project.write({ made: "mine\n" });
    expect(await flat(project.cli("automerge", "--json"))).toMatchObject({ code: 3, stopReason: "merge_failed" });
    expect(project.read("made")).toBe("mine\n");
    await run(project, "maker", "Two", "-i", "1");
    expect(await project.cli("automerge")).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("has not finished"),
    });
  });

  test("cleanup never deletes unmerged work, and can keep what is merged", async ({ create }) => {
    const project = create({ files, roles });
    const kept = await run(project, "maker", "One", "--set", "worktree.cleanup=always");
    expect([existsSync(join(kept.worktree.path, "made")), kept.stderr]).toEqual([
      true,
      expect.stringContaining("is kept"),
    ]);
    const merged = await run(project, "maker", "Two", "--automerge", "--set", "worktree.cleanup=never");
    expect([merged.merged.into, existsSync(merged.worktree.path)]).toEqual(["main", true]);
    expect(await run(project, "maker", "Three", "--no-worktree")).toMatchObject({ code: 0, worktree: null });
  });
});

describe("init", () => {
  test.for([
    [["--preset", "mine"], "mine"],
    [["--single-file", "loops/mine.toml"], "loops/mine.toml"],
  ])("%j writes a preset that runs with no warning", async ([flags, name], { create }) => {
    const critic = ["autoloop emit review.rejected More; say No.", `autoloop emit review.passed; ${done()}`];
    const project = create({ builder: [`autoloop emit review.ready\n${FIX}`], roles: { critic } });
    await project.cli("init", ...flags);
    const { code, stdout, stderr } = await project.cli(name, "Fix add", "-b", "agent");
    expect([code, stderr, stdout]).toEqual([0, "", expect.stringContaining("VERIFIED")]);
    expect([project.calls(), project.calls("critic"), project.calls("reviewer")]).toEqual([2, 2, 0]);
  });

  test("the starter settings draw no warning, and nothing is ever overwritten", async ({ create }) => {
    const project = create({ files: { ...BUGGY, ".gitignore": "dist" } });
    await project.cli("init");
    expect(project.read("autoloops.toml"), "it changes no default").not.toMatch(/^\w/m);
    for (const words of [["Fix add"], [".", "Fix add"], ["autofix", "Fix add"]])
      expect(await run(project, ...words, "--dry-run")).toMatchObject({ code: 0, stderr: "" });
    project.write({ "autoloops.toml": "# Mine\n" });
    expect(await project.json("init")).toMatchObject([{ created: false }, { created: false }]);
    expect([project.read("autoloops.toml"), project.read(".gitignore")]).toEqual(["# Mine\n", "dist\n.autoloop/\n"]);
  });
});

describe("config", () => {
  test("the repository's override wins over the user's, until it is unset", async ({ create }) => {
    const project = create({ files: solo("maker") });
    const key = "event_loop.max_iterations";
    const rounds = async () => (await run(project, "maker", "Make it", "--dry-run")).limits.maxIterations;
    await project.cli("config", "set", "--user", "--preset", "maker", `${key}=7`);
    const { file } = await project.json("config", "set", "--repo", "--preset", "maker", `${key}=9`);
    expect([await rounds(), file]).toEqual([9, join(project.dir, ".autoloop/overrides/maker.toml")]);
    const shown = await project.json("config", "show", "--preset", "maker");
    expect([String(shown.config.event_loop.max_iterations), shown.provenance[key]]).toEqual([
      "9",
      expect.stringContaining("repo"),
    ]);
    await project.cli("config", "unset", "--repo", "--preset", "maker", key);
    expect(await rounds()).toBe(7);
  });

  test("a change leaves the rest of the file as it was written", async ({ create }) => {
    const project = create();
    const { path } = await project.json("config", "path");
    mkdirSync(join(path, ".."), { recursive: true });
    writeFileSync(path, '\ufeff# Mine\r\n[Backend]\r\nmodel = "old"\r\ncommand = "pi" # why\r\n');
    await project.cli("config", "set", "--user", "backend.model=new", 'backend.args=["a,b"]');
    expect(readFileSync(path, "utf8")).toBe(
      '# Mine\r\n[Backend]\r\nargs = [ "a,b" ]\r\nmodel = "new"\r\ncommand = "pi" # why\r\n',
    );
  });

  test("any series of changes reads back as made, and keeps the comments", async () => {
    const key = fc.constantFrom("a.x", "a.y", "b.x", "a.b.x", "c.xx");
    const value = fc.oneof(fc.constant(undefined), fc.string(), fc.nat(), fc.boolean(), fc.array(fc.string()));
    await fc.assert(
      fc.property(fc.array(fc.tuple(key, value)), (changes) => {
        const text = changes.reduce((so, [key, value]) => withKey(so, key, value), "# Kept\nb.y = 1\n\n[a]\n");
        const read = (key: string) => key.split(".").reduce((table, name) => table?.[name], parse(text));
        for (const [key, value] of new Map([["b.y", 1], ...changes])) expect(read(key)).toEqual(value);
        expect(text).toContain("# Kept");
      }),
      { seed: 4, numRuns: 100 },
    );
  });
});

describe("hooks", () => {
  const hook = (phase: string, command: string) =>
    `[[hook]]\nphase = "${phase}"\ncommand = '${command}'\non_error = "suspend"\n`;

  test("are listed, shown by phase, and checked without being run", async ({ create }) => {
    const project = create({ files: { "autoloops.toml": hook("pre_run", "touch ran") + hook("post_run", "true") } });
    expect((await project.json("hooks", "list")).hooks).toMatchObject([
      { phase: "pre_run", onError: "suspend" },
      { phase: "post_run" },
    ]);
    expect((await project.json("hooks", "show", "post_run")).hooks).toMatchObject([{ command: "true" }]);
    expect([(await project.cli("hooks", "validate")).code, project.read("ran")]).toEqual([0, null]);
    project.write({ "autoloops.toml": hook("pre_run", 'echo "open') });
    expect(await project.cli("hooks", "validate")).toMatchObject({
      code: 1,
      stdout: expect.stringContaining("not valid shell"),
    });
  });

  test("clear-suspend names the run, which needs only resume", async ({ create }) => {
    const project = create({ files: solo("maker", hook("pre_run", 'test -e "$LAB/ready"')), roles });
    const { runId } = await run(project, "maker", "Make it");
    expect((await project.cli("hooks", "clear-suspend")).stdout).toContain(`autoloop resume ${runId}`);
    writeFileSync(join(project.lab, "ready"), "");
    expect(await project.resume()).toMatchObject({ code: 0 });
    expect(await project.json("hooks", "clear-suspend")).toMatchObject({ suspended: [] });
  });
});

test("promote installs a sound preset for every project, and replaces none unasked", async ({ create }) => {
  const project = create({
    files: { ...solo("maker"), ...solo("orphaned", '[[role]]\nid = "lost"\nemits = ["x.y"]\nprompt = "Lost."') },
  });
  const promote = (file: string, ...more: string[]) =>
    project.cli("preset", "promote", `presets/${file}.toml`, ...more);
  expect(await promote("orphaned", "mine")).toMatchObject({ code: 1, stderr: expect.stringContaining("lost") });
  expect(await promote("maker", "autocode")).toMatchObject({ code: 1, stderr: expect.stringContaining("bundled") });
  expect((await promote("maker", "mine")).code).toBe(0);
  expect([(await promote("maker", "mine")).code, (await promote("maker", "mine", "--force")).code]).toEqual([1, 0]);
  const elsewhere = await project.start(["list", "--json"], { cwd: project.lab }).done;
  expect(elsewhere.json).toContainEqual(
    expect.objectContaining({ name: "mine", origin: "user", description: expect.any(String) }),
  );
});
