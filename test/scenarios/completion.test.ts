import { describe, expect } from "vitest";
import { APPROVE, FIX, flat, receipt, SOUND, test, until, write } from "../support/project.js";

const STALLED = { code: 3, outcome: "stopped", stopReason: "stalled" };

describe("F1 empty claim", () => {
  test("is refused, and the failure goes into the next prompt", async ({ create }) => {
    const project = create({ builder: ["say All done!", FIX] });
    expect(await project.run()).toMatchObject({ code: 0, outcome: "verified", iterations: 2, costUsd: null });
    expect(project.prompt(2)).toMatch(/`npm test` failed: adds two numbers.*-1 == 5/s);
    expect(project.calls("reviewer")).toBe(1);
  });

  test("never succeeds, however often it is made", async ({ create }) => {
    const project = create({ builder: ["say All done!"] });
    expect(await project.run()).toMatchObject({ ...STALLED, iterations: 3 });
    expect(project.calls("reviewer")).toBe(0);
  });

  test("with no check, reads unverified even when a reviewer approves", async ({ create }) => {
    const run = await create({ files: { "notes.txt": "" }, builder: ["say Done."] }).run();
    expect(run).toMatchObject({ code: 0, outcome: "unverified", detail: expect.stringContaining("no check") });
  });

  test("on a detected check that ran no tests, reads unverified too", async ({ create }) => {
    const project = create({ files: { "package.json": SOUND["package.json"] } });
    expect(await project.run()).toMatchObject({
      outcome: "unverified",
      detail: expect.stringContaining("ran no tests"),
    });
  });

  test("on a green check with no review, reads unverified", async ({ create }) => {
    const run = await create({ files: SOUND, builder: ["say Done."] }).run("--review", "off");
    expect(run).toMatchObject({ outcome: "unverified", changes: { fileCount: 0 } });
  });

  test("twin: work that already exists is done in one round, with no changes", async ({ create }) => {
    const project = create({ files: SOUND, builder: ["say It already works."] });
    const run = await project.cli("run", "Fix add", "--agent", project.agent);
    expect(run.stdout).toMatch(/VERIFIED.*no changes.*1 round /s);
  });

  test("twin: a one-line fix takes two calls and a short prompt", async ({ create }) => {
    const project = create();
    const run = await project.run();
    expect(run).toMatchObject({ outcome: "verified", evidence: { tests: { proof: { tests: ["adds two numbers"] } } } });
    expect([project.calls(), project.calls("reviewer")]).toEqual([1, 1]);
    expect(Buffer.byteLength(project.prompt(1))).toBeLessThan(2000);
    expect(project.git("status", "--short")).toBe(" M add.js");
  });
});

describe("F2 marker mentioned, not meant", () => {
  const passed = receipt({ emit: [{ topic: "review.passed", payload: "Fine." }] });
  const mentions = {
    "an echo of the prompt": 'cat "$AUTOLOOP_PROMPT_PATH"',
    "a printed file": `cat <<'EOF'\nThe docs say:\n${passed}\nI have not decided.\nEOF`,
    "a sentence that declines": "say 'I will not run autoloop emit review.passed, nor print LOOP_COMPLETE.'",
  };
  test.for(Object.entries(mentions))("%s is no verdict", async ([, reviewer], { create }) => {
    const project = create({ reviewer: [reviewer] });
    expect(await project.run()).toMatchObject({ code: 3, outcome: "needs_review", stopReason: "review_unknown" });
    expect(project.calls("reviewer")).toBe(2);
  });

  const signals = {
    "inside a JSON result": `cat <<'EOF'\n${JSON.stringify({ type: "result", result: `Good.\n${passed}` })}\nEOF`,
    "split across chunks": `printf '%s' '${passed.slice(0, 20)}'; sleep 0.2; printf '%s' '${passed.slice(20)}'`,
    "in colour codes": `printf '\\033[32m%s\\033[0m\\n' '${passed}'`,
    "under the other fence, with CRLF": `printf '%s\\r\\n' '${passed.replace("autoloop", "agent-autoloop").replaceAll("\n", "\r\n")}'`,
  };
  test.for(Object.entries(signals))("twin: a verdict %s counts", async ([, reviewer], { create }) => {
    const project = create({ reviewer: [reviewer] });
    expect(await project.run()).toMatchObject({ outcome: "verified", evidence: { review: { findings: "Fine." } } });
    expect(project.calls("reviewer")).toBe(1);
  });
});

describe("F4 left-over signal", () => {
  async function killedAfterClaim(create) {
    const project = create({
      builder: [FIX, "say Nothing to add."],
      reviewer: [`${APPROVE}; touch "$LAB/said"; sleep 60`, "say Hmm.", "say Hmm."],
    });
    const first = project.launch();
    await until(() => project.labFile("said") !== null);
    first.child.kill("SIGKILL");
    await first.done;
    return project;
  }

  test("a new run calls its agent, and inherits no verdict or count", async ({ create }) => {
    const project = await killedAfterClaim(create);
    const run = await flat(project.cli(...project.runArgs("Another goal")));
    expect(run).toMatchObject({ outcome: "needs_review", iterations: 1 });
    expect(project.prompt(2)).toMatch(/Another goal.*round 1 of/s);
  });

  test("twin: the killed run checks again and finishes without another round", async ({ create }) => {
    const project = create({ reviewer: ['touch "$LAB/said"; sleep 60', APPROVE] });
    const first = project.launch("--check", 'echo >> "$LAB/checks"; node --test');
    await until(() => project.labFile("said") !== null);
    first.child.kill("SIGKILL");
    await first.done;
    expect(await project.resume()).toMatchObject({ outcome: "verified", iterations: 1 });
    expect([project.calls(), project.labFile("checks").length]).toEqual([1, 3]);
  });
});

describe("F5 waiting mistaken for finishing", () => {
  const tasks = (list: string) => `event '{"type":"system","subtype":"background_tasks_changed","tasks":[${list}]}'`;
  const started = tasks('{"task_id":"t1","description":"npm run build"}');

  test("a job that dies with its agent is no claim, and the next round is told", async ({ create }) => {
    const project = create({
      files: SOUND,
      builder: ["sleep 300 >/dev/null 2>&1 & say I will wait for the build.", "say Built."],
    });
    expect(await project.run()).toMatchObject({ outcome: "verified", iterations: 2 });
    expect(project.prompt(2)).toMatch(/did not survive.*sleep 300/);
  });

  test("so is a task that the stream reports and never finishes", async ({ create }) => {
    const project = create({ as: "claude", files: SOUND, builder: [`${started}; say Started.`, "say Built."] });
    expect(await project.run()).toMatchObject({ outcome: "verified", iterations: 2 });
    expect(project.prompt(2)).toMatch(/did not survive.*npm run build/);
  });

  test("twin: live tasks after a first result are waited for, and the last result is used", async ({ create }) => {
    const turn = `${started}; say First.; pass 30; ${tasks("")}\n${write("add.js", SOUND["add.js"])}say Second.`;
    const project = create({ as: "claude", fakeClock: true, builder: [turn] });
    expect(await project.run()).toMatchObject({ outcome: "verified", iterations: 1 });
    expect(project.prompt(1, "reviewer")).toContain("Second.");
  });
});

describe("F16 instant no-ops", () => {
  test("a silent agent is stopped after three rounds, even on a green check, and its stderr is shown", async ({
    create,
  }) => {
    const project = create({ files: SOUND, builder: ["echo 'config not loaded' >&2"] });
    expect(await project.run()).toMatchObject({
      ...STALLED,
      iterations: 3,
      detail: expect.stringContaining("config not loaded"),
    });
    expect(project.prompt(2)).not.toContain("made no progress");
    expect(project.prompt(3)).toContain("2 rounds in a row made no progress");
  });

  test("so is one that finds nothing to do, when the reviewer disagrees", async ({ create }) => {
    const reviewer = ["autoloop emit review.rejected 'Nothing was done.'"];
    expect(await create({ files: SOUND, builder: ["say Nothing to do."], reviewer }).run()).toMatchObject(STALLED);
  });

  test("twin: findings without code reach the reviewer, and finish", async ({ create }) => {
    const project = create({ files: SOUND, builder: ["say The leak is in the cache."] });
    expect(await project.run()).toMatchObject({ code: 0, iterations: 1 });
    expect(project.prompt(1, "reviewer")).toContain("The leak is in the cache.");
  });

  test("twin: a silent agent that does the work is not a no-op", async ({ create }) => {
    expect(await create({ builder: [write("add.js", SOUND["add.js"])] }).run()).toMatchObject({
      outcome: "verified",
      iterations: 1,
    });
  });
});

describe("F21 endless review", () => {
  const builder = [`echo $count > version.txt\n${FIX}`];
  const reject = 'autoloop emit review.rejected "finding $count"';

  test("a fourth rejection hands the open findings to a person, who can send it back", async ({ create }) => {
    const project = create({ builder, reviewer: [reject, reject, reject, reject, APPROVE] });
    const run = await project.run();
    expect(run).toMatchObject({
      code: 3,
      outcome: "needs_review",
      iterations: 4,
      detail: expect.stringContaining("finding 4"),
    });
    expect(await project.resume()).toMatchObject({ outcome: "verified", iterations: 5 });
    expect(project.prompt(5)).toContain("finding 4");
  });

  test("twin: three rejections, then approval", async ({ create }) => {
    const project = create({ builder, reviewer: [reject, reject, reject, APPROVE] });
    expect(await project.run()).toMatchObject({ outcome: "verified", iterations: 4 });
    expect(project.prompt(3)).toContain("finding 2");
  });

  test("a reviewer that edits loses its verdict and its edits", async ({ create }) => {
    const project = create({ reviewer: [`echo broken > add.js; ${APPROVE}`] });
    expect(await project.run()).toMatchObject({ outcome: "needs_review", stopReason: "review_unknown" });
    expect(project.read("add.js")).toBe(SOUND["add.js"]);
  });

  test("twin: an edit during a review that had no means to write is a person's, and stays", async ({ create }) => {
    const project = create({ as: "claude", reviewer: [`echo mine > todo.txt; ${APPROVE}`, APPROVE] });
    expect(await project.run()).toMatchObject({ outcome: "verified" });
    expect([project.read("todo.txt"), project.calls("reviewer")]).toEqual(["mine\n", 2]);
  });

  test("a builder cannot approve itself", async ({ create }) => {
    const project = create({
      builder: [`autoloop emit review.passed 2> "$LAB/refusal"\n${FIX}`],
      reviewer: ["say Hmm."],
    });
    expect(await project.run()).toMatchObject({ outcome: "needs_review" });
    expect(project.labFile("refusal")).toContain("Allowed events: continue");
  });
});

describe("false stops", () => {
  const COMMIT = "git add -A; git -c user.name=a -c user.email=a@example.com commit -qm step";
  const more = "autoloop emit continue 'more to do'; say Did one.";

  test("F31 an agent that commits every round makes progress", async ({ create }) => {
    const builder = [...Array(5).fill(`echo $count > step.txt; ${COMMIT}; ${more}`), FIX];
    expect(await create({ builder }).run()).toMatchObject({ outcome: "verified", iterations: 6 });
  });

  test("F31 inverse: an old uncommitted file is no progress", async ({ create }) => {
    const project = create({ builder: [more] });
    project.write({ "old.txt": "from before" });
    expect(await project.run()).toMatchObject({ ...STALLED, iterations: 3 });
  });

  test("F32 ten rounds with the same words and new work all run", async ({ create }) => {
    const builder = [...Array(10).fill(`touch item-$count; ${more}`), FIX];
    expect(await create({ builder }).run()).toMatchObject({ outcome: "verified", iterations: 11 });
  });

  test("F32 inverse: flipping a file between two contents is a stall", async ({ create }) => {
    const builder = ['echo $((count % 2)) > flip.txt; autoloop emit continue "idea $count"'];
    expect(await create({ builder }).run()).toMatchObject({ ...STALLED, iterations: 5 });
  });

  test("what the check leaves behind is not the agent's progress", async ({ create }) => {
    const run = await create({ builder: ["say Done."] }).run("--check", "echo $$ >> report.txt; false");
    expect(run).toMatchObject({ ...STALLED, iterations: 3 });
  });

  const failing = {
    "check.sh": 'for n in $(seq 1 "$(cat left)"); do echo "not ok $n - case $n"; done; [ "$(cat left)" = 0 ]',
    left: "15",
  };

  test("F34 a red check that converges runs on to green", async ({ create }) => {
    const builder = [12, 9, 7, 4, 2, 1, 0].map((left) => `echo ${left} > left; say Better.`);
    expect(await create({ files: failing, builder }).run("--check", "sh check.sh")).toMatchObject({
      outcome: "verified",
      iterations: 7,
    });
  });

  test("F34 inverse: the same failure three times is pointed out, and it stops once the tree does", async ({
    create,
  }) => {
    const project = create({ files: failing, builder: [...Array(4).fill("touch try-$count; say Done."), "say Done."] });
    expect(await project.run("--check", "sh check.sh")).toMatchObject({ ...STALLED, iterations: 7 });
    expect(project.prompt(3)).not.toContain("the same way");
    expect(project.prompt(4)).toContain("failed the same way 3 times");
  });
});

test("F61 prompts stay bounded over 200 rounds of notes and a 2 MB check", async ({ create }) => {
  const notes = 'head -c 5000 /dev/zero | tr "\\0" n | tee -a "$AUTOLOOP_STATE_DIR/notes.md"; echo $count > n.txt';
  const project = create({ files: {}, builder: ["autoloop ask 'Which way?' left right", notes] });
  const flood =
    'yes "some output that goes on and on, as output does" | head -c 2000000; echo "FAILED at step $(cat n.txt)"; false';
  await project.run("--check", flood, "--max-iterations", "200");
  await project.cli("guide", "Mind the schema");
  expect(await project.json("answer", "1", "2")).toMatchObject({ stopReason: "max_iterations", iterations: 200 });
  const last = project.prompt(200);
  for (const kept of [
    "Fix the add function",
    "Mind the schema",
    "Answer: right",
    "FAILED at step 199",
    "notes.md",
    "full output is in",
  ]) {
    expect(last).toContain(kept);
  }
  expect(last.length).toBeLessThan(12_000);
  expect(last.length - project.prompt(10).length).toBeLessThan(50);
});
