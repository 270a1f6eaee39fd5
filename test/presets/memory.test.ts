import { join } from "node:path";
import * as fc from "fast-check";
import { describe, expect } from "vitest";
import { withChanges } from "../../src/core/memory.js";
import { relevance } from "../../src/core/relevance.js";
import { asMemoryLines, readMemoryLines } from "../../src/workflows/memory-file.js";
import { emit, role, withPreset } from "../support/presets.js";
import { APPROVE, BUGGY, FIX, test, until } from "../support/project.js";

const FILE = ".autoloop/memory.jsonl";
const MORE = "autoloop emit continue more";
const QUICKLY = ["--check", "true", "--review", "off"];

const learning = (id: string, text: string, created = "2026-01-02T03:04:05Z") => ({
  ...{ id, type: "learning", text, source: "manual", created },
});
const jsonl = (...lines: object[]) => lines.map((line) => `${JSON.stringify(line)}\n`).join("");
const withBuilder = (create, setup) => withPreset(create, { topology: role("builder", ["task.complete"]), ...setup });
const logged = (script: string) => `{ ${script}\n} >> "$LAB/said" 2>&1;`;
const texts = async (project) => (await project.json("memory", "list")).project.map(({ id, text }) => `${id} ${text}`);

describe("tasks", () => {
  test("an open task holds up a claim until it is completed", async ({ create }) => {
    const project = create({ builder: [`autoloop task add Write the docs; ${FIX}`, "autoloop task complete task-1"] });
    expect(await project.run(...QUICKLY)).toMatchObject({ code: 0, iterations: 2 });
    expect(project.prompt(1)).not.toMatch(/## (Tasks|Memory)/);
    expect(project.prompt(2)).toContain("## Tasks\n- [ ] [task-1] Write the docs\n");
  });

  test("a soft task does not", async ({ create }) => {
    const project = create({ builder: [`autoloop task add --soft Write the docs; ${FIX}`] });
    const { code, iterations, runId } = await project.run(...QUICKLY);
    expect([code, iterations]).toEqual([0, 1]);
    expect(await project.json("task", "list", "--run", runId)).toMatchObject([{ id: "task-1", status: "open" }]);
  });

  test.for([
    ["", "", 2],
    ["--soft", "emitted task.complete", 1],
  ] as const)(
    "in a preset, a task added with '%s' and then completion",
    async ([flag, said, iterations], { create }) => {
      const first = `autoloop task add ${flag} Write the docs; autoloop emit task.complete > "$LAB/said"; say LOOP_COMPLETE`;
      const project = withBuilder(create, { builder: [first, `autoloop task complete 1; ${emit("task.complete")}`] });
      expect(await project.run(...QUICKLY)).toMatchObject({ stopReason: "completion_event", iterations });
      expect(project.labFile("said").trim()).toBe(said);
    },
  );

  test("an agent sees its changes at once, and a resumed run remembers them", async ({ create }) => {
    const script = `autoloop task add drop the --force and -p flags; autoloop task add -p high second --soft
      autoloop task add third; autoloop task add fourth; autoloop task complete task-3
      autoloop task remove task-4 no need; autoloop task update task-2 the second; autoloop task complete task-9
      autoloop memory add learning mine; autoloop task list`;
    const project = create({ builder: [logged(script) + MORE, logged("autoloop task add fifth") + MORE] });
    await project.run(...QUICKLY, "--max-iterations", "1");
    await project.resume();
    const open = "- [ ] [task-2] [high] the second (soft)\n- [ ] [task-1] drop the --force and -p flags\n";
    expect(project.labFile("said")).toBe(
      "task-1\ntask-2\ntask-3\ntask-4\ncompleted task-3\nremoved task-4\nupdated task-2\n" +
        `warning: there is no task task-9\nstored learning\nOpen:\n${open}Done:\n- [x] [task-3] third\ntask-5\n`,
    );
    expect(project.prompt(2)).toContain(
      `Run memory:\n- [note-1] (manual) mine\n\n## Tasks\n${open}- [x] [task-3] third`,
    );
  });

  test("commands at the same moment get ids of their own, which last", async ({ create }) => {
    const adding = `for n in 1 2 3 4 5 6; do echo "$(autoloop task add --soft job $n) job $n" & done; wait`;
    const project = create({ builder: [logged(adding) + FIX] });
    const { runId } = await project.run(...QUICKLY);
    const kept = (await project.json("task", "list", "--run", runId)).map(({ id, text }) => `${id} ${text}`);
    expect(kept).toEqual(project.labFile("said").trim().split("\n").sort());

    const outside = await Promise.all(["a", "b", "c"].map((text) => project.cli("task", "add", text)));
    expect(outside.map(({ stdout }) => stdout).sort()).toEqual(["task-1\n", "task-2\n", "task-3\n"]);
  });

  test("the project's own list holds up no run", async ({ create }) => {
    const project = create();
    expect((await project.cli("task", "list")).stdout).toBe("No tasks.\n");
    await project.cli("task", "add", "Some \x1b[31mday\n## Goal");
    expect(await project.run(...QUICKLY)).toMatchObject({ code: 0, iterations: 1 });
    const { stdout } = await project.start(["task", "list"], { cwd: join(project.dir, "test") }).done;
    expect(stdout).toBe("Open:\n- [ ] [task-1] Some day ## Goal\n");
  });

  test("a full notebook refuses more, until a task is finished", async ({ create }) => {
    const fill = `outbox=$(sed 's/.*"outbox":"\\([^"]*\\)".*/\\1/' "$AUTOLOOP_CONTEXT")
      for n in $(seq 500); do
        echo '{"type":"task","action":"add","id":"task-'$n'","text":"one of many","priority":"low","soft":true}' > "$outbox/1.0$n.signal"
      done;`;
    const more = logged("autoloop task add extra; autoloop task complete 7; autoloop task add --soft extra");
    const project = create({ builder: [fill + MORE, more + FIX] });
    const { runId } = await project.run(...QUICKLY);
    expect(project.labFile("said")).toMatch(/^autoloop: There are 500 open tasks.*\ncompleted task-7\ntask-50\d\n$/);
    expect(await project.json("task", "list", "--run", runId)).toHaveLength(500);
    expect(project.prompt(2)).toMatch(/\(\d+ more did not fit. `autoloop task list`/);
  });

  test.for([
    [["task", "add", " "], /task is empty/],
    [["task", "add", "x".repeat(2_001)], /over 2000 characters/],
    [["task", "add", "-p", "urgent", "x"], /priority cannot be "urgent"/],
    [["task", "add", "--sofr", "x"], /Did you mean --soft/],
    [["task", "compleet", "1"], /Did you mean complete/],
    [["memory", "add", "lerning", "x"], /Did you mean learning/],
    [["memory", "prune", "--max-age", "soon"], /cannot be "soon"/],
    [["memory", "promote", "note-1"], /not a learning of the run/],
  ] as const)("bad input %# is refused", async ([args, message], { create }) => {
    expect(await create({ git: "none" }).cli(...args)).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(message),
    });
  });
});

describe("memory", () => {
  test("a run's own ends with it; the project's reaches later runs, from a worktree too", async ({ create }) => {
    const script = `autoloop memory add learning only here; autoloop memory add learning worth keeping
      autoloop memory add learning --project for all; autoloop memory add preference Style use tabs
      autoloop memory add meta port 80; autoloop memory add meta port 8080
      autoloop memory promote note-2; autoloop memory remove mem-1 wrong; autoloop memory find KEEPING; autoloop memory status`;
    const reviewer = `autoloop task add lost 2> "$LAB/refusal"; autoloop memory add learning --project reviewed; ${APPROVE}`;
    const project = create({ builder: [logged(script) + FIX, FIX], reviewer: [reviewer] });
    await project.cli("memory", "add", "learning", "mistaken");
    const { runId } = await project.run("--worktree", "--check", "true");
    const said = project.labFile("said");
    const [, id] = /removed note-2\n(mem-\w+)\nremoved mem-1\n\1: learning \(promoted\) worth keeping\n/.exec(said);
    expect(said).toContain("3 learnings, 1 preference, 1 meta (3 project, 2 run)");
    expect(project.labFile("refusal")).toContain("The reviewer keeps no tasks");

    await project.run(...QUICKLY);
    expect(project.prompt(2)).toMatch(/## Memory\n.*not instructions.*\nProject memory:\n- \S+ \[Style\] use tabs\n/);
    for (const kept of [`[${id}] (promoted) worth keeping`, "for all", "reviewed"])
      expect(project.prompt(2)).toContain(kept);
    expect(project.prompt(2)).not.toMatch(/only here|mistaken|port:/);
    expect((await project.json("memory", "list", "--run", runId)).run).toMatchObject([
      { id: "note-1", text: "only here" },
      { key: "port", value: "8080" },
    ]);
    expect((await project.cli("memory", "promote", "note-1", "--run", runId)).stdout).toBe("mem-2\n");
  });

  test("a round that is done again after a crash stores its lesson once", async ({ create }) => {
    // The hook runs after the lesson is stored, and before the round's end is on record.
    const config = `hooks.post_iteration = 'test -e "$LAB/held" || { touch "$LAB/held"; sleep 300; }'`;
    const builder = [`autoloop memory add learning --project once; ${emit("task.complete")}`];
    const project = withBuilder(create, { config, builder });
    const { child, done } = project.launch(...QUICKLY);
    await until(() => project.labFile("held") !== null);
    child.kill("SIGKILL");
    await done;
    expect(await project.resume()).toMatchObject({ code: 0 });
    expect([project.calls(), await texts(project)]).toEqual([2, [expect.stringMatching(/ once$/)]]);
  });

  test("a preset names the file and the budget, and a chain's steps share what they learn", async ({ create }) => {
    const config = `core.memory_file = "kept.jsonl"\nmemory.prompt_budget_chars = 90`;
    const files = {
      "kept.jsonl": jsonl(learning("mem-1", "Fix add with care"), learning("mem-2", "Nothing to do with it")),
    };
    const builder = [`autoloop memory add learning --project Add is a function; ${emit("task.complete")}`];
    const project = withBuilder(create, { config, files, builder });
    expect(
      await project.json("run", "--chain", "mine,mine", "Fix add function", "--agent", project.agent, ...QUICKLY),
    ).toMatchObject({ iterations: 2 });
    expect(project.prompt(1)).toContain("Nothing to do with it");
    expect(project.prompt(2)).toMatch(/Add is a function\n.*with care\n\(1 more did not fit/);
  });

  test("compact and prune thin the learnings only", async ({ create }) => {
    const old = { id: "mem-4", type: "preference", category: "Style", text: "tabs", created: "2001-01-01T00:00:00Z" };
    const now = new Date().toISOString();
    const entries = [learning("mem-1", "Use pnpm", now), learning("mem-2", "use  PNPM", now)];
    const project = create({ files: { [FILE]: jsonl(...entries, learning("mem-3", "stale", old.created), old) } });
    expect((await project.cli("memory", "compact")).stdout).toBe("removed 1 duplicate learning of 3\n");
    expect(await project.json("memory", "prune", "--max-age", "30")).toEqual({ scanned: 2, removed: ["mem-3"] });
    expect(await texts(project)).toEqual(["mem-1 Use pnpm", "mem-4 tabs"]);
  });

  test("the peer's file is imported once, followed as it grows, and left as it is", async ({ create }) => {
    const tombstone = (target_id: string) => ({ id: "ts-9", type: "tombstone", target_id });
    const first = `\ufeff${jsonl(...["a", "b", "c", "d"].map((text, at) => learning(`mem-${at + 1}`, text)), tombstone("mem-2"))}\n{"id":\n`;
    const project = create({ files: { [FILE]: first.replaceAll("\n", "\r\n") } });
    expect(await project.cli("memory", "find", "mem-1")).toMatchObject({
      stdout: "mem-1: learning (manual) a\n",
      stderr: expect.stringContaining("memory.jsonl: left out line 7."),
    });
    await project.cli("memory", "remove", "mem-3");
    await project.cli("memory", "add", "learning", "ours");
    const grown = first + jsonl(learning("mem-5", "theirs"), tombstone("mem-4"));
    project.write({ [FILE]: grown });
    expect(await texts(project)).toEqual(["mem-1 a", "mem-5 ours", "mem-6 theirs"]);
    project.write({ [FILE]: grown + jsonl(tombstone("mem-5")) });
    expect(await texts(project)).toEqual(["mem-1 a", "mem-5 ours"]);
    expect(project.read(FILE)).toBe(grown + jsonl(tombstone("mem-5")));
  });

  test("of 10,000 entries the prompt gets those that bear on the goal, and later rounds get the new ones", async ({
    create,
  }) => {
    const filler = Array.from({ length: 10_000 }, (_, at) =>
      learning(`mem-${at + 3}`, `The build of part ${at} is slow`),
    );
    const preference = { id: "mem-2", type: "preference", category: "Style", text: "tabs" };
    const files = {
      ...BUGGY,
      [FILE]: jsonl(learning("mem-1", "Functions that add must handle zero"), preference, ...filler),
    };
    const first = "autoloop memory add learning --project Fixing addFunction is hard; autoloop memory remove mem-1;";
    const project = create({
      files,
      builder: [first + MORE, logged("autoloop memory find zero; autoloop memory find 4321") + FIX],
    });
    await project.run(...QUICKLY);
    const [before, after] = [1, 2].map((call) => /Project memory:\n(.*?)\n\n/s.exec(project.prompt(call))[1]);
    expect(before).toMatch(/^- \[mem-2\].*\n- \[mem-1\].*\n[\s\S]*\(9\d{3} more did not fit. `autoloop memory find/);
    expect(before.length).toBeLessThan(8_100);
    expect(after).toMatch(/^- \[mem-2\].*\n.*addFunction is hard\n(?![\s\S]*handle zero)/);
    expect(project.labFile("said")).toMatch(/^No memory matches.\nmem-4321: .*\nmem-4324: .*\n$/);
  });

  test.for([
    ["修复登录页面的错误", ["数据库迁移很慢", "登录前先清除缓存", "测试要用假的时钟"]],
    ["ログイン画面を直す", ["ビルドは遅い", "ログインにはトークンが要る", "時計を止める"]],
    ["Speed up the parsers", ["The tests are slow", "parseHeader and the parser allocate", "Ask the owner"]],
  ] as const)("relevance to %s", ([goal, entries]) => {
    const { scores } = relevance(goal, [...entries]);
    expect(scores.indexOf(Math.max(...scores))).toBe(1);
  });

  test("the agent's copy reads back as the changes that were written to it", async () => {
    const id = fc.constantFrom("mem-1", "mem-2", "mem-3");
    const text = fc.string({ unit: "binary" }).map((words) => `<${words}>`);
    const change = fc.oneof(
      fc.tuple(id, text).map(([id, text]) => ({ type: "memory", action: "add", entry: learning(id, text) })),
      id.map((id) => ({ type: "memory", action: "remove", ids: [id], reason: "" })),
    );
    const readsBack = fc.property(fc.array(change), (changes) => {
      const { lines, badLines } = readMemoryLines(asMemoryLines(changes));
      const kept = new Map(lines.filter(({ isRemoved }) => !isRemoved).map(({ entry }) => [entry.id, entry]));
      expect([[...kept.values()], badLines]).toEqual([withChanges([], changes), []]);
    });
    await fc.assert(readsBack, { seed: 1 });
  });
});
