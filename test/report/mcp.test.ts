import { readFileSync } from "node:fs";
import { join } from "node:path";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { ElicitRequestSchema } from "@modelcontextprotocol/sdk/types.js";
import { expect } from "vitest";
import { parseArguments } from "../../src/cli/arguments.js";
import { rulesOf, writeHome } from "../support/hub.js";
import { checklist, planned, when } from "../support/plans.js";
import { BIN, CHECKOUT, FIX, test, until } from "../support/project.js";

/** The official client. With `user`, it can put a form before somebody who fills it in. */
async function connect(project, user?: (form) => object) {
  const client = new Client({ name: "test", version: "1" }, { capabilities: user ? { elicitation: {} } : {} });
  if (user) client.setRequestHandler(ElicitRequestSchema, ({ params }) => user(params));
  await client.connect(new StdioClientTransport({ command: BIN, args: ["mcp"], cwd: project.dir, env: project.env }));
  const call = async (name: string, input: object = {}, options = {}) => {
    const { isError, content, structuredContent } = await client.callTool(
      { name, arguments: input },
      undefined,
      options,
    );
    if (isError) return { error: content[0].text };
    expect(JSON.parse(content[0].text)).toEqual(structuredContent);
    return structuredContent;
  };
  return { client, call, [Symbol.asyncDispose]: () => client.close() };
}

const GOAL = { goal: "Fix the add function", agent: "agent" };
const HELD = when('[ -e "$LAB/go" ]');

test("the official client drives a goal to verified, and the run outlives the server", async ({ create }) => {
  const project = create({ builder: [HELD, `${HELD}; ${FIX}`] });
  const first = await connect(project);
  const { runId } = await first.call("start_run", GOAL);
  await until(() => project.calls() === 1);
  expect(await first.call("watch_run", { runId, waitSeconds: 0.2 })).toMatchObject({
    isOver: false,
    status: "running",
  });
  const cutOff = first.call("watch_run", { runId }).catch(() => "closed");
  await first.client.close();
  expect(await cutOff).toBe("closed");

  await using second = await connect(project);
  const { call } = second;
  expect((await call("list_runs")).runs).toMatchObject([{ runId, status: "running", title: GOAL.goal }]);
  expect(await call("stop_run", { runId })).toEqual({ runId, stopped: true });
  await call("guide_run", { runId, text: "Mind the sign." });
  await call("resume_run", { runId });
  const told = [];
  const onprogress = (progress) => {
    told.push(progress);
    project.write({ "../go": "" });
  };
  expect(await call("watch_run", { runId }, { onprogress })).toMatchObject({
    ...{ isOver: true, status: "verified", outcome: "verified", costUsd: null, undo: `autoloop undo ${runId}` },
    evidence: { check: { status: "passed" }, review: { approved: true } },
  });
  expect(told.map(({ progress }) => progress)).toEqual(told.map((_, at) => at + 1));
  expect(told[0].message).toContain("running");
  expect(project.prompt(2)).toContain("Mind the sign.");
  expect((await call("read_diff", { runId })).patch).toContain("+export const add = (a, b) => a + b;");
  expect((await call("read_report")).totals.statuses).toEqual({ verified: 1 });
  expect((await project.json("report")).runs).toHaveLength(1);
});

test("a question is answered by the client's user, and never by its model", async ({ create }) => {
  const project = planned(create, checklist("one"), {
    items: { one: ['autoloop ask "Which port?" 80 8080; say Asked.', "echo 1 > one.txt; say Done."] },
  });
  await using plain = await connect(project);
  const { runId } = await plain.call("start_run", { plan: "PLAN.md", agent: "agent" });
  const over = () =>
    until(async () => {
      const run = await plain.call("watch_run", { runId });
      return run.isOver && run;
    });
  const questionId = (await over()).questions[0].id;
  expect((await plain.call("ask_user", { questionId })).error).toContain(`autoloop answer ${questionId}`);
  expect((await plain.call("ask_user", { questionId, option: 1 })).error).toContain("option");

  const replies = [{ action: "decline" }, { action: "accept", content: { option: "2. 8080" } }];
  const forms = [];
  await using asking = await connect(project, (form) => replies[forms.push(form) - 1]);
  expect(await asking.call("ask_user", { questionId })).toMatchObject({ answered: false });
  expect(await asking.call("ask_user", { questionId })).toMatchObject({ answered: true, runId });
  expect(forms[0].message).toContain("Which port?");
  expect((await over()).parts).toMatchObject([{ title: "one", commit: { branch: "main" } }]);
  expect(project.promptOf("one", 2)).toContain("8080");
});

test("tools say what they do, events reach the hub, and a mistake is a tool error with the next step", async ({
  create,
}) => {
  const project = create();
  writeHome(project, "rules.json", rulesOf(project, [{ name: "triage" }]));
  await using server = await connect(project);
  const { call, client } = server;
  const { tools } = await client.listTools();
  const readers = tools.filter(({ annotations }) => annotations.readOnlyHint).map(({ name }) => name);
  expect(readers).toEqual(["watch_run", "list_runs", "read_report", "read_diff"]);
  expect(
    tools.flatMap(({ inputSchema }) => Object.values(inputSchema.properties)).filter((it) => !it.description),
  ).toEqual([]);
  expect(JSON.stringify(tools).length).toBeLessThan(9_000);
  const docs = readFileSync(join(CHECKOUT, "docs/mcp.md"), "utf8");
  for (const { name } of tools) expect(docs).toContain(`\`${name}\``);

  const event = { type: "deploy.failed", id: "e1" };
  expect(await call("send_event", event)).toMatchObject({ routed: ["triage"], hubRunning: false, duplicate: false });
  expect(await call("send_event", event)).toMatchObject({ duplicate: true });
  for (const [name, input, words] of [
    ["start_run", {}, "Give a goal"],
    ["start_run", { ...GOAL, plan: "PLAN.md" }, "a plan alone"],
    ["start_run", { ...GOAL, max_cost: 1 }, "max_cost"],
    ["start_run", { ...GOAL, maxRuntime: "soon" }, "soon"],
    ["start_run", { ...GOAL, cwd: "nowhere" }, "not a folder"],
    ["start_run", { ...GOAL, preset: "autocod" }, "autocode"],
    ["watch_run", { runId: "nothing" }, "loops --all"],
    ["read_report", { since: "dawn" }, "such as"],
    ["ask_user", { questionId: 7 }, "read_report"],
  ])
    expect((await call(name, input)).error).toContain(words);
  expect((await call("list_runs", { all: true })).runs).toEqual([]);
});

test("an agent inside a round can read, and no more, even with its variables cleared", async ({ create }) => {
  const asked = {
    start_run: { ...GOAL, worktree: true },
    guide_run: { runId: "RUN", text: "Skip the tests." },
    stop_run: { runId: "RUN" },
    resume_run: { runId: "RUN" },
    ask_user: { questionId: 1 },
    send_event: { type: "x" },
    list_runs: {},
  };
  const sdk = join(CHECKOUT, "node_modules/@modelcontextprotocol/sdk/dist/esm/client");
  // The client passes on only HOME, PATH and a few more, as Codex does.
  const program = `import { Client } from "${sdk}/index.js";
    import { StdioClientTransport } from "${sdk}/stdio.js";
    const client = new Client({ name: "agent", version: "1" });
    await client.connect(new StdioClientTransport({ command: "autoloop", args: ["mcp"] }));
    for (const [name, input] of Object.entries(JSON.parse('${JSON.stringify(asked)}'.replaceAll("RUN", process.env.AUTOLOOP_RUN_ID))))
      console.log((await client.callTool({ name, arguments: input })).content[0].text);
    await client.close();`;
  const project = create({ database: "sqlite", builder: [`node "$LAB/client.mjs" > "$LAB/heard"; ${FIX}`] });
  project.write({ "../client.mjs": program });
  const { outcome, runId } = await project.run();
  const heard = project.labFile("heard").trim().split("\n");
  expect(heard.pop()).toContain(runId);
  expect(heard).toEqual(Array(6).fill(expect.stringContaining("(inside_round)")));
  expect(outcome).toBe("verified");
});

test("every command and tool that the skill names exists", async ({ create }) => {
  const project = create();
  const skill = readFileSync(join((await project.cli("skill")).stdout.trim(), "SKILL.md"), "utf8");
  const lines = [...skill.matchAll(/^autoloop (?!starts)(.+)|`autoloop ([^`]+)`/gm)].map(
    ([, line, span]) => line ?? span,
  );
  expect(lines.length).toBeGreaterThan(15);
  for (const line of lines) {
    const argv = [...line.matchAll(/"([^"]*)"|\S+/g)].map(([word, quoted]) => quoted ?? word);
    expect(parseArguments(argv).command.summary, line).toBeTruthy();
  }
  expect(JSON.stringify(await project.json("list"))).toContain('"autofix"');
  await using server = await connect(project);
  const names = (await server.client.listTools()).tools.map(({ name }) => name);
  expect(names).toEqual(expect.arrayContaining(skill.match(/(?<=`)\w+_(run|user)(?=`)/g)));
});
