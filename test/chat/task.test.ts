import { readdirSync, truncateSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { newConversation } from "../../src/builtin/conversation.js";
import { APPROVAL, FIX_ADD, KEY, reviewed, test } from "../builtin/support.js";
import { BUGGY, flat, receipt, SOUND, testFile, until, ZERO } from "../support/project.js";

const QUESTION = "Calculate 123 * 456";
const ANSWER = { text: "56088" };
const ONLY_THE_ANSWER = { code: 0, stdout: "56088\n", stderr: "" };
const REJECTION = { text: receipt({ emit: [{ topic: "review.rejected", payload: "Off by one." }] }) };

const task = (project, text: string, ...flags: string[]) => flat(project.cli("chat", "--json", "-t", text, ...flags));
const isReview = ({ tools }) => !tools.includes("write");
const slowToStart = { ...BUGGY, "package.json": '{"scripts":{"test":"echo ran > ran.txt; exit 1"}}' };

test("a question outside any repository prints only the answer, and leaves nothing behind", async ({ scripted }) => {
  const project = await scripted(reviewed([ANSWER]), { git: "none", files: {} });
  expect(await project.cli("chat", "--task", QUESTION)).toMatchObject(ONLY_THE_ANSWER);
  expect(project.model.requests.map(isReview)).toEqual([false, true]);
  expect(readdirSync(project.dir)).toEqual([]);
});

test("an answer that the token limit cut is printed whole", async ({ scripted }) => {
  const project = await scripted([{ text: "560", truncated: true }, { text: "88" }, APPROVAL], { git: "none" });
  expect(await project.cli("chat", "--task", QUESTION)).toMatchObject(ONLY_THE_ANSWER);
});

test("a question does not run the project's tests, red as they are", async ({ scripted }) => {
  const project = await scripted(reviewed([{ shell: "echo $((123 * 456))" }, ANSWER]), { files: slowToStart });
  expect(await project.start(["chat"], { stdin: QUESTION }).done).toMatchObject(ONLY_THE_ANSWER);
  expect(project.read("ran.txt")).toBeNull();
});

test("a folder too large to checkpoint is only read, and a change there is refused", async ({ scripted }) => {
  const read = { tool: { name: "read", input: { path: "note.txt" } } };
  const files = { "note.txt": "the factor is 456", "film.mkv": "" };
  const project = await scripted([read, ANSWER, APPROVAL], { git: "none", files });
  truncateSync(join(project.dir, "film.mkv"), 2 ** 31);
  expect(await project.cli("chat", "-t", QUESTION)).toMatchObject(ONLY_THE_ANSWER);
  expect(project.model.requests[1].results[0]).toContain("the factor is 456");
  expect(project.model.requests[0].tools).not.toContain("write");
  expect(readdirSync(join(project.home, "stores"))).toEqual([]);
  expect(await task(project, "Fix note.txt")).toMatchObject({ code: 1, error: { code: "workspace_too_large" } });
});

test("while another run holds the checkout, a question is answered and a change is refused", async ({ scripted }) => {
  const project = await scripted([{ hang: true }, ANSWER, APPROVAL], { files: {} });
  project.start(["run", "Take your time"]);
  await until(() => project.model.requests.length);
  expect(await project.cli("chat", "-t", QUESTION)).toMatchObject(ONLY_THE_ANSWER);
  expect(await task(project, "Fix it")).toMatchObject({ code: 1, error: { code: "checkout_busy" } });
});

test("a change is checked against the starting tree, and reviewed", async ({ scripted }) => {
  const project = await scripted(reviewed([FIX_ADD, { text: "It subtracted." }]));
  expect(await task(project, "Why is 2 + 3 not 5?")).toMatchObject({
    ...{ code: 0, outcome: "verified", answer: "It subtracted.", iterations: 1, changes: { files: ["add.js"] } },
    evidence: { baseline: { status: "failed" }, check: { status: "passed" }, review: { approved: true } },
  });
  expect(project.model.requests.at(-1).body).toContain("+export const add = (a, b) => a + b;");
});

test.for([
  ["breaks the tests", SOUND, { path: "add.js", content: BUGGY["add.js"] }],
  ["drops a failing test", BUGGY, { path: "test/add.test.js", content: testFile(ZERO) }],
] as const)("a change that %s does not pass", async ([, files, write], { scripted }) => {
  const project = await scripted(reviewed([{ write }, { text: "There." }]), { files });
  expect(await task(project, "Tidy up", "--max-iterations", "1")).toMatchObject({ code: 3, outcome: "stopped" });
});

test("a check that fails in every copy is not said to have gone green", async ({ scripted }) => {
  const files = { "package.json": '{"scripts":{"test":"test -d .git"}}' };
  const project = await scripted(reviewed([FIX_ADD, { text: "There." }]), { files });
  expect(await task(project, "Tidy up", "--review", "off")).toMatchObject({ code: 0, outcome: "unverified" });
});

test.for([
  ["Fix the add function", "I have fixed it.", SOUND],
  ["Fix the add function", "All good now.", BUGGY],
  ["2 + 3 gives -1", "Fixed.", BUGGY],
] as const)("%s: a false %j does not pass, though the reviewer approves", async ([goal, text, files], { scripted }) => {
  const project = await scripted(reviewed([{ text }]), { files, config: { RALPH_LOOP_MAX_ITERATIONS: 1 } });
  expect(await task(project, goal)).toMatchObject({ code: 3, stopReason: "max_iterations", iterations: 1 });
});

test("there are three attempts, and the last is judged too", async ({ scripted }) => {
  const project = await scripted(reviewed([{ text: "56089" }], REJECTION), { git: "none", files: {} });
  const { code, stderr } = await project.cli("chat", "-t", QUESTION);
  expect([code, stderr]).toEqual([3, expect.stringContaining("Off by one.")]);
  expect(project.model.requests.map(isReview)).toEqual([false, true, false, true, false, true]);
  expect(project.model.requests[2].body).toContain("Off by one.");
});

test("a model that cannot write a verdict may answer a question, but not vouch for a change", async ({ scripted }) => {
  const project = await scripted([ANSWER], { git: "none", files: {} });
  expect(await project.cli("chat", "-t", QUESTION)).toMatchObject(ONLY_THE_ANSWER);
  expect(await task(project, "Create the file a.txt")).toMatchObject({ code: 3, stopReason: "review_unknown" });
});

test("--resume goes on with a conversation, which its reviewer does not see", async ({ scripted }) => {
  const project = await scripted(reviewed([ANSWER]), { git: "none", files: {} });
  const { conversationId } = await task(project, QUESTION);
  for (const flags of [["-r"], ["--resume", conversationId.slice(0, 6)], [`--resume=${conversationId}`]]) {
    const result = await flat(project.cli("-m", "claude-sonnet-5-6", "chat", ...flags, "-t", "And again?", "--json"));
    expect(result).toMatchObject({ code: 0, conversationId });
    expect(project.model.requests.slice(-2).map(({ body }) => body.includes(QUESTION))).toEqual([true, false]);
  }
});

test("a task is saved without its key, and another folder's conversation is named", async ({ scripted }) => {
  const project = await scripted([ANSWER], { git: "none", files: {} });
  const earlier = newConversation(project.env, "/another/project");
  earlier.save();
  const { stderr } = await project.cli("chat", "-r", "-t", `Is ${KEY} valid?`, "--review", "off");
  expect(stderr).toContain("began in /another/project");
  expect(project.labFile("home/.autoloop/journal.db")).not.toContain(KEY);
  expect(project.labFile("home/.autoloop/journal.db")).toContain("Is [key hidden] valid?");
});

test("a notice is shown beside a plain answer, as text", async ({ scripted }) => {
  const notify = { tool: { name: "notify", input: { title: "Half way", text: "123\x1b[2J done" } } };
  const project = await scripted(reviewed([notify, ANSWER]), { git: "none", files: {} });
  const { stdout, stderr } = await project.cli("chat", "-t", QUESTION);
  expect([stdout, stderr]).toEqual(["56088\n", "autoloop: Half way: 123 done\n"]);
});

test.for(["SIGINT", "SIGKILL"])(
  "after %s in its first edits, it resumes under its check",
  async (how, { scripted }) => {
    const project = await scripted([FIX_ADD, { hang: true }, { text: "It subtracted." }, APPROVAL]);
    const { child, done } = project.start(["chat", "-t", "Why is 2 + 3 not 5?"]);
    await until(() => project.model.requests.length === 2);
    child.kill(how);
    await done;
    expect(await project.resume()).toMatchObject({
      ...{ outcome: "verified", changes: { files: ["add.js"] } },
      evidence: { baseline: { status: "failed" }, check: { status: "passed" } },
    });
  },
);

test("Ctrl+C exits 130", async ({ scripted }) => {
  const project = await scripted([{ hang: true }]);
  const { child, done } = project.start(["chat", "-t", QUESTION]);
  await until(() => project.model.requests.length);
  child.kill("SIGINT");
  expect(await done).toMatchObject({ code: 130, stdout: "" });
});

test("bad input is named, with its exit code, before any request", async ({ scripted }) => {
  const project = await scripted([ANSWER]);
  const refusal = async (args: string[], env = {}) => {
    const { code, stdout, stderr } = await project.start(["chat", ...args], { env, stdin: "" }).done;
    return `${code}${stdout} ${stderr}`;
  };
  const asking = ["-t", QUESTION];
  expect(await refusal(asking, { ANTHROPIC_API_KEY: "" })).toMatch(/^2 .*no API key.*ANTHROPIC_API_KEY/);
  expect(await refusal([...asking, "-m", "nonesuch"])).toMatch(/^1 .*Unknown model "nonesuch"/);
  expect(await refusal([...asking, "-r", "ffff"])).toMatch(/^1 .*"ffff"/);
  expect(await refusal(["-t", "two", "words"])).toMatch(/^1 .*in quotes/);
  expect(await refusal(["--login"])).toMatch(/^1 .*`--login` is not supported/);
  expect(await refusal([])).toMatch(/^1 .*Without a terminal/);
  project.writeHome("models.yaml", "models: [");
  expect(await refusal(asking)).toMatch(/^1 .*models\.yaml/);
  expect(project.model.requests).toEqual([]);
});

test("a rejected key parks the run", async ({ scripted }) => {
  const project = await scripted([{ error: 401 }]);
  expect(await task(project, QUESTION)).toMatchObject({ code: 4, stopReason: "auth_failed", answer: "" });
});
