/** What an agent of the hub is kept from, and what it and the person are sure to be told. */
import { execFileSync } from "node:child_process";
import { expect, vi } from "vitest";
import * as sdk from "../../sdk/index.js";
import { envFor } from "../../src/api/jobs/agent.js";
import { linkToken } from "../../src/hub/links.js";
import { dueRuns } from "../../src/hub/sleepers.js";
import { withJournal } from "../../src/journal/journal.js";
import { roundsDone, rulesOf, statusWhen, up, writeHome } from "../support/hub.js";
import { BIN, BUGGY, FIX, receipt, test, until } from "../support/project.js";
import { KEYS, QUESTION, start } from "./http-support.js";

// Only the bundle knows where the package is.
vi.mock("../../src/host/package.js", () => ({ version: "0" }));

const printing = (value: object) => `cat <<'EOF'\nDone.\n${receipt(value)}\nEOF`;
const onLinux = test.runIf(process.platform === "linux");
const config = { owner: KEYS.owner, source: { name: "local", key: KEYS.source } };

/** Makes the requests of `requests.json` with no variables, keeps their statuses, and stays at work until told. */
const CALLER = {
  script:
    'env -i "$LAB/bin/node" call.mjs > "$LAB/part"; mv "$LAB/part" "$LAB/statuses"\nuntil [ -e go ]; do sleep 0.05; done; say Done.',
  "call.mjs": `import { readFileSync } from "node:fs";
for (const [url, key, body] of JSON.parse(readFileSync("requests.json", "utf8")))
  console.log((await fetch(url, { method: "POST", headers: { authorization: "Bearer " + key }, body })).status);`,
};

onLinux(
  "an agent with the owner's key or a link decides nothing, while a person beside it does",
  async ({ create }) => {
    const builder = [printing({ ask: [QUESTION] }), CALLER.script, "say Done."];
    const project = create({ builder, files: { "call.mjs": CALLER["call.mjs"] }, git: "none" });
    const hub = await start(project, { rules: rulesOf(project), config });
    await project.cli("emit", "first");
    const [card] = (await hub.stateWhen(({ cards }) => cards.length > 0)).cards;
    const requests = [
      ["/v1/cards/1/answer", '{"choice":1}'],
      ["/v1/cards/1/resolve", '{"reason":"Mine."}'],
      ["/v1/rules/work/pause", "{}"],
      ["/api/actions/answer", '{"card":1,"option":2}'],
      [`/c/${linkToken(project.home, card)}`, "choice=1"],
    ];
    project.write({
      "requests.json": JSON.stringify(requests.map(([path, body]) => [hub.url + path, hub.token, body])),
    });
    await project.cli("emit", "second");
    expect(await until(() => project.labFile("statuses"))).toBe("403\n".repeat(requests.length));
    const answered = await hub.send("POST /v1/cards/1/answer", { key: hub.token, body: { choice: 0 } });
    expect(answered.json).toMatchObject({ changed: true });
    await hub.stop();
  },
);

onLinux("an event that an agent posts is a hop deeper than its job, and an outsider's is not", async ({ create }) => {
  const builder = [CALLER.script, 'cp "$AGENT_AUTOLOOP_CONTEXT" "$LAB/context"; say Done.'];
  const project = create({ builder, files: { "call.mjs": CALLER["call.mjs"] }, git: "none" });
  const hub = await start(project, { rules: rulesOf(project), config });
  const post = (body: object) => hub.send("POST /v1/events", { key: KEYS.source, body });
  project.write({
    "requests.json": JSON.stringify([[`${hub.url}/v1/events`, KEYS.source, '{"id":"own","type":"go"}']]),
  });
  await post({ id: "first", type: "go", hops: 3 });
  expect(await until(() => project.labFile("statuses"))).toBe("200\n");
  await post({ id: "outside", type: "go" });
  project.write({ go: "" });
  await roundsDone(project, 2);
  expect(JSON.parse(project.labFile("context")).events).toMatchObject([
    { id: "own", hops: 4 },
    { id: "outside", hops: 0 },
  ]);
});

test("an agent gets no secret of a channel's, every other variable, and its answer under both names", async ({
  create,
}) => {
  const keep =
    'env > "$LAB/env"; cp "$AUTOLOOP_CONTEXT" "$LAB/own"; cp "$AGENT_AUTOLOOP_CONTEXT" "$LAB/peers"; say Done.';
  const project = create({ builder: [printing({ ask: [QUESTION] }), keep], git: "none" });
  writeHome(project, "secrets.env", "HOOK_PATH=hidden-1\nDEPLOY_TOKEN=kept\n");
  const [path, prefix, home] = ["HOOK_PATH", "HOOK_PREFIX", "HOME"].map((name) => `\${${name}}`);
  // Its URL is refused, so nothing is sent anywhere.
  const channels = { team: { use: "webhook", url: path, prefix: prefix + home } };
  await up(project, { rules: rulesOf(project), config: { channels }, env: { HOOK_PREFIX: "hidden-2" } });
  await project.cli("emit", "go");
  const { cards } = await statusWhen(project, ({ cards }) => cards.some(({ kind }) => kind === "ask"));
  writeHome(project, "secrets.env", "HOOK_PATH=hidden-1\nDEPLOY_TOKEN=kept\nLATER_TOKEN=new\n");
  writeHome(project, "config.json", {});
  await project.cli("answer", String(cards.find(({ kind }) => kind === "ask").id), "2");
  await roundsDone(project, 2);
  expect(project.labFile("env")).not.toContain("hidden-");
  expect(project.labFile("env").split("\n")).toEqual(
    expect.arrayContaining(["DEPLOY_TOKEN=kept", "LATER_TOKEN=new", `HOME=${project.env.HOME}`]),
  );
  expect(JSON.parse(project.labFile("own"))).toMatchObject({
    ...JSON.parse(project.labFile("peers")),
    answers: [{ chosen: "Publish" }],
  });
});

test("deliver keeps the variables of its reviewer's login, and another command does not", () => {
  const place = { env: { CLAUDE_CODE_OAUTH_TOKEN: "1", AUTOLOOP_HOME: "/none" }, home: "/none" };
  const agents = [
    { use: "delivery" },
    ...["deliver", "script"].map((word) => ({ use: "command", command: ["autoloop", word] })),
  ];
  expect(agents.map((agent) => envFor(agent, place).CLAUDE_CODE_OAUTH_TOKEN)).toEqual(["1", "1", undefined]);
});

test("an approval shows each detail whole and quoted, and only short ones share a card", async ({ create }) => {
  const project = create({ git: "none" });
  writeHome(project, "rules.json", rulesOf(project, [{ approve: true }]));
  const long = `${"word ".repeat(600)}end`;
  for (const detail of [`${long}\r\nLocal: forged`, "one", "two"]) await project.cli("emit", "go", "--detail", detail);
  await up(project);
  const { cards } = await statusWhen(project, ({ cards }) => cards.length === 2);
  expect(cards.map(({ text }) => text).sort()).toEqual([
    "Local: go\n> one\n\nLocal: go\n> two",
    `Local: go\n> ${long}\n> Local: forged`,
  ]);
  expect((await project.cli("status")).stdout).toContain("word end");
});

test.for([
  [{ default: 1 }, "your default stands: Publish"],
  [{}, "That is no approval"],
])(
  "in a rule with work, a question with %o keeps its terms, and its deadline lets the run go on",
  async ([terms, told], { create }) => {
    const builder = [
      printing({ ask: [{ ...QUESTION, deadline: "2s", remind: "1h", ...terms }] }),
      `cp "$AUTOLOOP_PROMPT_PATH" "$LAB/told"; ${FIX}`,
    ];
    const project = create({ builder });
    await up(project, { rules: rulesOf(project, [{ check: "node --test", review: "off" }]) });
    await project.cli("emit", "go");
    await until(() => project.read("add.js").includes("+"));
    const { recentCards } = await statusWhen(project, ({ recentCards }) => recentCards[0]);
    expect(project.labFile("told")).toContain(told);
    expect(recentCards).toMatchObject([{ recommend: 1, deadline: expect.any(String), default: terms.default ?? null }]);
    expect(
      await withJournal(project, ({ database }) => database.selectFrom("cards").select("remind_ms").execute()),
    ).toEqual([{ remind_ms: 3_600_000 }]);
  },
);

const ASK = 'autoloop ask "Which way?" Left Right; say Asked.';

async function cutOff(create, signal: NodeJS.Signals) {
  const project = create({ builder: [ASK, 'touch "$LAB/woken"; exec sleep 600', FIX] });
  const { runId } = await project.run("--review", "off");
  const hub = await start(project, { rules: rulesOf(project) });
  await hub.send("POST /v1/cards/1/answer", { key: hub.token, body: { choice: 0 } });
  await until(() => project.labFile("woken") !== null);
  await hub.stop(signal);
  return { project, runId };
}

test.for(["SIGTERM", "SIGKILL"] as const)(
  "after %s, the next hub takes up a foreground run that the last one woke",
  async (signal, { create }) => {
    const { project, runId } = await cutOff(create, signal);
    await up(project);
    await statusWhen(project, ({ loops }) => loops.some((loop) => loop.runId === runId && loop.status === "verified"));
    expect(project.calls()).toBe(3);
  },
);

test("no hub takes up a woken run that a person has stopped since", async ({ create }) => {
  const { project, runId } = await cutOff(create, "SIGTERM");
  const due = () => withJournal(project, async (journal) => [...(await dueRuns(journal, Date.now())).keys()]);
  expect(await due()).toEqual([runId]);
  await project.cli("stop", runId);
  expect(await due()).toEqual([]);
});

test("an item's answer that comes while its plan is parking is not lost", async ({ create }) => {
  const project = create({ builder: [ASK, FIX], files: { ...BUGGY, "PLAN.md": "- [ ] Fix the add function\n" } });
  const { dir: cwd, env, agent } = project;
  const { outcome } = await sdk.plan("PLAN.md", {
    ...{ cwd, env, agent, review: "off" },
    // This holds the plan still, so it goes on to decide without having heard of the answer.
    onEvent({ type }) {
      if (type === "child.ended" && project.calls() === 1) execFileSync(BIN, ["answer", "1", "1"], { cwd, env });
    },
  });
  expect([outcome, project.calls()]).toEqual(["verified", 2]);
});

test("with no id, a command means the user's latest run and not a later plain job's", async ({ create }) => {
  const project = create({ builder: [FIX, "say Polled."] });
  const { runId } = await project.run("--review", "off");
  await up(project, { rules: rulesOf(project) });
  await project.cli("emit", "go");
  await until(() => project.calls() === 2);
  expect((await project.resume()).runId).toBe(runId);
});

test("rules may name a channel of config.json, and one that nothing serves is warned of until it has a key", async ({
  create,
}) => {
  const project = create({ git: "none" });
  const options = { cwd: project.dir, env: project.env };
  const rules = rulesOf(project, [{}], { defaultChannels: ["team", "pager"], channels: { pager: { name: "Pager" } } });
  writeHome(project, "rules.json", rules);
  expect((await sdk.checkRules(options)).faults).toHaveLength(1);
  const hub = await up(project, { config: { channels: { team: { use: "webhook" } } } });
  await hub.shows(/Channel pager is not in config.json and has no key/);
  expect(await sdk.checkRules(options)).toMatchObject({
    ok: true,
    warnings: [expect.stringContaining("key new channel pager")],
  });
  await sdk.newKey("channel", "pager", options);
  expect((await sdk.checkRules(options)).warnings).toEqual([]);
  expect(await sdk.listChannels(options)).toMatchObject([{ id: "team", state: "misconfigured" }]);
  expect(await sdk.testChannels("team", options)).toMatchObject([{ result: "failed" }]);
  expect((await sdk.listTemplates(options)).map(({ name }) => name)).toContain("feedback");
});
