import { expect } from "vitest";
import { statusWhen, up } from "../support/hub.js";
import { BUGGY, test } from "../support/project.js";
import { installed, issue, label, NOT_NOW, onGitHub, script, website } from "./templates-support.js";

const SUBJECT = "acme/adder#1";
const verdict = (approved: boolean) =>
  `cp change.diff "$LAB/reviewed"; echo '{"cost_usd":0.25}' > "$AUTOLOOP_USAGE_FILE"; say '${JSON.stringify({ approved, findings: "greeting.txt:1 is rude" })}'`;

const run = (head_sha: string, more: object = {}) => ({
  ...{ id: 1, head_sha, path: ".github/workflows/ci.yml", status: "completed", conclusion: "success" },
  ...{ jobs: [{ name: "test (24)", conclusion: "success" }], html_url: "https://github.example/run", ...more },
});

/** Pull request 1, from `feature`, whose CI has passed. */
function labelled(create, { settings = null, pull = {}, approved = true, agent = {} } = {}) {
  const files = {
    ...BUGGY,
    "REVIEW.md": "Mind the tone.",
    ...(settings && { "ops/delivery.json": JSON.stringify(settings) }),
  };
  const project = create({ files, reviewer: [verdict(approved)], ...agent });
  const github = onGitHub(project, [
    issue(1, { pull_request: {}, branch: "feature", labels: [label("deliver")], ...pull }),
  ]);
  github.set({ runs: [run(github.pushed())] });
  let timers = [];
  /** One job, which the timer that the last one set has started. */
  const look = async () => {
    const args = ["deliver", "acme/adder", "--agent", project.agent];
    const said = await script(project, args, { events: [{ subject: SUBJECT }], timers });
    timers = said.later?.filter(({ at }) => at) ?? [];
    return said;
  };
  const push = (branch: string, path: string) => {
    project.git("switch", "--quiet", branch);
    github.commit(path, `Change ${branch}`);
    project.git("push", "--quiet", "origin", branch);
  };
  return { project, github, look, push, pull: () => github.world().issues[0] };
}

test("a labelled pull request is reviewed, merged after CI, released, and found live", async ({ create }) => {
  let health = {};
  const url = await website((_, response) => response.end(JSON.stringify(health)));
  const settings = {
    ...{ repo: "acme/adder", check: { workflow: "ci.yml", job: "test" }, ship: { workflow: "ship.yml" } },
    review: { points: "REVIEW.md", status: "robot", xhigh: [] },
    health: { url, field: "build.version", pattern: "\\+(\\w+)", require: { ok: true } },
  };
  const { project, github, pull } = labelled(create, { settings });
  const [head, old] = [github.pushed(), github.pushed("main")];
  github.set({ runs: [run(head, { status: "in_progress", conclusion: null })] });
  const hub = await installed(project, "pr-delivery", NOT_NOW);
  const waiting = await hub.run("labels");
  expect([waiting.timers.length, waiting.spending.today.cost, pull().merged]).toEqual([1, 0.25, undefined]);
  expect(project.labFile("reviewed")).toContain("+Greet people");
  expect(project.prompt(1, "reviewer")).toContain("Mind the tone.");

  const look = async () => (await hub.run("deliver", "--subject", SUBJECT)).runs[0].summary;
  github.set({ runs: [run(head)] });
  expect(await look()).toContain("waits for ship.yml");
  const merged = pull().merge_commit_sha;
  github.set({ runs: [run(merged, { path: ".github/workflows/ship.yml" })] });
  health = { ok: true, build: { version: `1.0+${old.slice(0, 9)}` } };
  expect(await look()).toContain("to be live");
  health = { ok: false, build: { version: `1.1+${merged.slice(0, 9)}` } };
  expect(await look()).toContain("ok to be true");
  health.ok = true;
  expect(await look()).toContain("is live");
  expect([pull().labels, project.calls("reviewer"), (await hub.settled()).timers]).toEqual([[], 1, []]);
  expect(github.world().statuses).toEqual([{ sha: head, context: "robot", state: "success" }]);
});

test("Agent Autoloop's `use: delivery` delivers with the default agent", async ({ create }) => {
  const { project, pull } = labelled(create, { agent: { as: "claude", reviewer: [`say '{\\"approved\\":true}'`] } });
  const agents = { delivery: { name: "Delivery", worker: "mac-mini", use: "delivery", command: ["acme/adder"] } };
  const rule = {
    name: "deliver",
    when: { source: "local", types: ["pull_request.*"] },
    to: "delivery",
    cwd: project.dir,
  };
  await up(project, { rules: { agents, rules: [{ ...rule, prompt: "Deliver." }] } });
  await project.cli("emit", "pull_request.labeled", "--subject", SUBJECT);
  await statusWhen(project, ({ totals }) => totals.done === 1);
  expect(pull().merged).toBe(true);
  expect(project.labFile("reviewer.1.args")).toContain("--tools Read,Grep,Glob ");
});

test("a commit pushed just before the merge is not merged until it is reviewed too", async ({ create }) => {
  const { project, github, look, push, pull } = labelled(create);
  const reviewed = github.pushed();
  push("feature", "sneaked.txt");
  const sneaked = github.pushed();
  project.git("push", "--quiet", "--force", "origin", `${reviewed}:feature`);
  github.set({ pushBeforeMerge: sneaked, runs: [run(reviewed), run(sneaked)] });
  expect([(await look()).line, pull().merged]).toEqual([expect.stringContaining("its new commit"), undefined]);
  expect((await look()).line).toContain("nothing shows that it is live");
  expect(project.labFile("reviewed")).toContain("sneaked.txt");
});

test("a branch that is behind is brought up to date, and waits for CI on the new commit, but not for ever", async ({
  create,
}) => {
  const { project, github, look, push, pull } = labelled(create);
  push("main", "other.txt");
  const { line, later } = await look();
  expect([line, project.calls("reviewer")]).toEqual([expect.stringContaining("main to be merged"), 0]);
  expect((await look()).line).toContain("waits for CI");
  const timers = [{ ...later[0], about: JSON.stringify({ reviewed: github.pushed(), looks: 99 }) }];
  expect((await script(project, ["deliver", "acme/adder"], { timers })).notice[0].text).toContain("waited 2h for CI");
  expect(pull().merged).toBeUndefined();
});

test("a rejected commit is not reviewed a second time", async ({ create }) => {
  const { project, github, look, pull } = labelled(create, { approved: false });
  expect((await look()).notice).toMatchObject([{ text: expect.stringContaining("is rude"), fyi: false }]);
  github.set({ issues: [{ ...pull(), labels: [label("deliver"), label("deliver-attended")] }] });
  expect(await look()).toMatchObject({ line: expect.stringContaining("failed its review before"), notice: [] });
  expect([project.calls("reviewer"), pull().merged, pull().labels]).toEqual([1, undefined, []]);
});

const check = { workflow: "ci.yml", job: "test" };

test.for([
  { words: "no maintainer's label", pull: { labels: [label("deliver", "stranger")] } },
  { words: "The reviewer approves", pull: { labels: [label("deliver"), label("deliver-review")] } },
  { words: "from a fork", pull: { fork: { full_name: "stranger/adder" } } },
  { words: "ended in failure", ci: { conclusion: "failure" } },
  { words: "test did not pass", settings: { check }, ci: { jobs: [{ name: "test", conclusion: "skipped" }] } },
  { words: "changes the workflow", settings: { check }, edits: ".github/workflows/ci.yml" },
  { words: "review.command is not supported; extra is not", settings: { review: { command: ["x"] }, extra: 1 } },
  { words: "repo is not acme/adder", settings: { repo: "other/adder" } },
])("nothing is merged: $words", async ({ words, ci, edits, ...setup }, { create }) => {
  const { github, look, push, pull } = labelled(create, setup);
  if (edits) push("feature", edits);
  github.set({ runs: [run(github.pushed(), ci)] });
  expect([(await look()).line, pull().merged]).toEqual([expect.stringContaining(words), undefined]);
});

test("an internal change needs no release", async ({ create }) => {
  const { look } = labelled(create, { settings: { internal: ["*.txt"], ship: { workflow: "ship.yml" } } });
  expect((await look()).line).toContain("needs no release");
});

test("ask-owner turns an issue into a question, whose answer removes the label", async ({ create }) => {
  const { project, look, pull } = labelled(create, { pull: { pull_request: undefined, labels: [label("ask-owner")] } });
  const { ask } = await look();
  expect(ask).toMatchObject([{ title: "add is wrong (1)" }]);
  await script(project, ["deliver", "acme/adder"], { answers: ask });
  expect(pull().labels).toEqual([]);
});
