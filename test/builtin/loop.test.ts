import { spawnSync } from "node:child_process";
import { mkdirSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { describe, expect } from "vitest";
import { Conversation } from "../../src/builtin/conversation.js";
import { behindGeminiGateway } from "../support/gemini-gateway.js";
import { until } from "../support/project.js";
import { read, test, write } from "./in-process.js";
import { KEY, WIRES } from "./support.js";

const DONE = { text: "Done." };
const delegate = (...tasks: object[]) => ({ tool: { name: "delegate", input: { tasks } } });

describe.each(WIRES)("over %s", (wire) => {
  test("an outage and a broken stream are retried", async ({ opened }) => {
    const { agent, ofType, requests } = await opened(
      [{ error: 529 }, { error: 429 }, { text: "Lost.", cut: true }, DONE],
      { wire },
    );
    expect(await agent.send("Go")).toEqual({ end: "answered", text: "Done." });
    expect(ofType("retry").map(({ attempt }) => attempt)).toEqual([1, 2, 3]);
    expect(requests[3].body).not.toContain("Lost.");
    expect(JSON.stringify(requests[0].headers)).toContain(KEY);
  });

  test.for([
    [500, 4],
    [401, 1],
    ["quota", 1],
  ] as const)("error %s ends it after %i requests", async ([error, count], { opened }) => {
    const { agent, requests } = await opened([{ error }], { wire });
    expect(await agent.send("Go")).toMatchObject({ end: "error", text: expect.stringContaining("127.0.0.1") });
    expect(requests).toHaveLength(count);
  });

  test("malformed arguments go back to the model, and nothing runs", async ({ opened }) => {
    const tools = [
      { name: "write", raw: '{"path": "x", "content": oops' },
      { name: "write", input: { path: "x" } },
      { name: "raed", input: {} },
    ];
    const { agent, project, requests } = await opened([{ tools }, DONE], { wire });
    expect((await agent.send("Go")).end).toBe("answered");
    expect(requests[1].results).toEqual([
      expect.stringMatching(/Not run: .*JSON/s),
      expect.stringContaining('"content" is missing'),
      expect.stringContaining("Did you mean read?"),
    ]);
    expect(project.read("x")).toBeNull();
  });

  test("a reply that is cut off is carried on, and its last call is not run", async ({ opened }) => {
    const { agent, project, requests } = await opened(
      [
        { tools: [write("whole"), write("half")], truncated: true },
        { text: "One, ", truncated: true },
        { text: "two." },
      ],
      { wire },
    );
    expect(await agent.send("Go")).toEqual({ end: "answered", text: "One, two." });
    expect([project.read("whole"), project.read("half")]).toEqual(["", null]);
    expect(requests[1].results[1]).toContain("token limit");
  });
});

test("it speaks to Gemini", async ({ opened }) => {
  const { agent, project } = await opened([{ tool: read("add.js") }, DONE]);
  const gateway = await behindGeminiGateway(project.model);
  project.writeHome("models.yaml", `models:\n  gemini/gemini-2.5-pro: {api_base: "${gateway.url}/v1beta"}`);
  agent.setModel(null);
  const outcome = await agent.send("Go").finally(() => gateway.close());
  expect(outcome).toEqual({ end: "answered", text: "Done." });
  expect(project.model.requests[1].body).toContain("a - b");
});

test("a provider's error is told in its words, not its JSON", async ({ opened }) => {
  const { agent } = await opened([{ error: 401 }]);
  expect((await agent.send("Go")).text).toMatch(/^401 authentication_error: invalid x-api-key \(anthropic/);
});

test("a redirect is not followed", async ({ opened }) => {
  const { agent, requests } = await opened([{ status: 307, headers: { location: "/other/messages" } }, DONE]);
  expect(await agent.send("Go")).toMatchObject({ end: "error", text: expect.stringContaining("307") });
  expect(requests).toHaveLength(1);
});

test("it streams, and each request extends the last under a cache mark", async ({ opened }) => {
  const { agent, events, requests } = await opened([
    { reasoning: "Hm.", tool: write("a", "1\n") },
    { ...DONE, usage: { cached: 1000 } },
  ]);
  await agent.send("Go");
  expect(events.map(({ type }) => type).join(" ")).toBe(
    "request reasoning drafting usage tool.start tool.end request text usage reply",
  );
  expect(events.find(({ type }) => type === "tool.end")).toMatchObject({ diff: expect.stringContaining("+1") });
  const [first, second] = requests.map(({ body }) => JSON.parse(body));
  expect([second.system, second.tools]).toEqual([first.system, first.tools]);
  expect(JSON.stringify(second.messages.slice(1))).toContain("cache_control");
  expect(agent.stats().usage).toMatchObject({
    inputTokens: 200,
    cacheReadTokens: 1000,
    costUsd: expect.closeTo(0.0009, 8),
  });
});

test("reads run side by side, and a write waits for them", async ({ opened }) => {
  const { agent, events, requests } = await opened([
    { tools: [read("add.js"), read("package.json"), write("add.js", "new"), read("add.js")] },
    DONE,
  ]);
  await agent.send("Go");
  const order = events.flatMap(({ type }) => /^tool\.(.*)/.exec(type)?.[1] ?? []);
  expect(order.join(" ")).toBe("start start end end start end start end");
  expect([requests[1].results[0], requests[1].results[3]]).toEqual([
    expect.stringContaining("a - b"),
    expect.stringContaining("new"),
  ]);
});

test("only what is approved runs, and reading is never asked about", async ({ opened }) => {
  const asked = [];
  const approve = async ({ summary }) => asked.push(summary) === 1 || "Use the other file.";
  const { agent, project, requests } = await opened([{ tools: [read("add.js"), write("yes"), write("no")] }, DONE], {
    options: { approve },
  });
  await agent.send("Go");
  expect(asked).toEqual(["write yes", "write no"]);
  expect([project.read("yes"), project.read("no")]).toEqual(["", null]);
  expect(requests[1].results[2]).toContain("Use the other file.");
});

test.for([
  ["turn_limit", [{ tool: read("add.js") }], { config: { MAX_ITERATIONS: 4 } }, /4 turns/, 4],
  ["error", [{}], {}, /empty replies/, 4],
  ["error", [{ text: "and ", truncated: true }], {}, /max_tokens/, 4],
  [
    "cost_limit",
    [{ tool: read("add.js"), usage: { input: 300_000 } }],
    { config: { MEMORY_ENABLED: false }, options: { limits: { costUsd: 1 } } },
    /cap of \$1.00/,
    1,
  ],
] as const)("it ends with %s (%#)", async ([end, script, setup, words, count], { opened }) => {
  const { agent, requests } = await opened([...script], setup);
  expect(await agent.send("Go")).toEqual({ end, text: expect.stringMatching(words) });
  expect(requests).toHaveLength(count);
});

test("the time limit ends a request that hangs", async ({ opened }) => {
  const { agent } = await opened([{ hang: true }], { options: { limits: { timeMs: 100 } } });
  expect((await agent.send("Go")).end).toBe("time_limit");
});

test("a silent model and a closed port are each named", async ({ opened }) => {
  const { agent, project } = await opened([{ hang: true }], { config: { RETRY_MAX_ATTEMPTS: 0 } });
  project.writeHome("models.yaml", `models:\n  local/slow: {api_base: "${project.model.url}", timeout: 0.1}`);
  agent.setModel("slow");
  expect((await agent.send("Go")).text).toMatch(/timed out.*local\/slow at 127/);
  project.writeHome("models.yaml", `models:\n  local/gone: {api_base: "${project.model.url}"}`);
  agent.setModel("gone");
  await project.model.close();
  expect((await agent.send("Go")).text).toMatch(/Connection error: .*ECONNREFUSED/);
});

test("after an interruption it goes on, even with another provider", async ({ opened }) => {
  const { agent, project, requests } = await opened([{ tool: read("add.js") }, { hang: true }, DONE]);
  const stop = new AbortController();
  const sent = agent.send("First", stop.signal);
  await until(() => requests.length === 2);
  await expect(agent.send("Meanwhile")).rejects.toThrow(/at work elsewhere/);
  stop.abort();
  expect((await sent).end).toBe("interrupted");
  project.writeHome("models.yaml", `models:\n  ollama/qwen: {api_base: "${project.model.url}"}`);
  agent.setModel("ollama/qwen");
  expect(await agent.send("Second")).toMatchObject({ end: "answered" });
  expect(requests[2]).toMatchObject({ path: "/v1/chat/completions", results: [expect.stringContaining("a - b")] });
  expect(JSON.stringify(requests[2].headers)).not.toContain(KEY);
});

test("a sub-agent has only the tools of its access, and its cost is its parent's", async ({ opened }) => {
  const { agent, project, requests } = await opened(({ tools, results, body }) => {
    if (results.length > 0) return DONE;
    if (tools.includes("delegate")) return delegate({ prompt: "Look" }, { prompt: "Change", edit: true });
    return { tools: [write(body.includes("Look") ? "by-reader" : "by-editor"), delegate({ prompt: "Deeper" }).tool] };
  });
  expect((await agent.send("Go")).end).toBe("answered");
  expect([project.read("by-reader"), project.read("by-editor")]).toEqual([null, ""]);
  expect(requests).toHaveLength(6);
  expect(agent.stats()).toMatchObject({ messages: 4, usage: { inputTokens: 600 } });
});

test("sub-agents draw on their parent's turns", async ({ opened }) => {
  const { agent, requests } = await opened(
    ({ tools }) => (tools.includes("delegate") ? delegate({ prompt: "A" }, { prompt: "B" }) : { tool: read("add.js") }),
    { options: { limits: { turns: 7 } } },
  );
  expect((await agent.send("Go")).end).toBe("turn_limit");
  expect(requests).toHaveLength(7);
});

test("a reader cannot write through a sub-agent", async ({ opened }) => {
  const { agent, requests, ofType } = await opened([delegate({ prompt: "Change", edit: true }), DONE], {
    options: { readOnly: true },
  });
  await agent.send("Go");
  expect(requests).toHaveLength(2);
  expect(ofType("tool.end")).toMatchObject([{ denied: true }]);
});

test("sub-agents that run at once keep within the cap together", async ({ opened }) => {
  const four = ["A", "B", "C", "D"].map((prompt) => ({ prompt }));
  const longest = ({ body }) => ({ ...DONE, usage: { output: JSON.parse(body).max_tokens } });
  const { agent } = await opened(
    (request) => (request.tools.includes("delegate") ? delegate(...four) : longest(request)),
    { options: { limits: { costUsd: 0.5 } } },
  );
  expect((await agent.send("Go")).end).toBe("cost_limit");
  expect(agent.stats().usage.costUsd).toBeGreaterThan(0.4);
  expect(agent.stats().usage.costUsd).toBeLessThanOrEqual(0.5);
});

test("sub-agents ask at once while the cap can pay for them all", async ({ opened }) => {
  const { agent, requests } = await opened([delegate({ prompt: "A" }, { prompt: "B" }), { hang: true }], {
    options: { limits: { costUsd: 5 } },
  });
  const stop = new AbortController();
  const sent = agent.send("Go", stop.signal);
  await until(() => requests.length === 3);
  stop.abort();
  expect((await sent).end).toBe("interrupted");
});

// Past 272,000 tokens this model's input costs $5 a million, not $2.50. The request is about 300,000.
test.for([
  [1.2, "cost_limit", 0],
  [2, "answered", 1],
] as const)(
  "a long request is held to a cap of $%d at the long-context price",
  async ([costUsd, end, sent], { opened }) => {
    const { agent, project, requests } = await opened([DONE], {
      wire: "responses",
      config: { MEMORY_ENABLED: false },
      options: { limits: { costUsd } },
    });
    const entry = `{ api_key: ${KEY}, api_base: "${project.model.url}/v1", api: openai-responses, context_window: 1000000 }`;
    project.writeHome("models.yaml", `models:\n  openai/gpt-5.4: ${entry}\n`);
    agent.setModel(null);
    expect([(await agent.send("word ".repeat(210_000))).end, requests.length]).toEqual([end, sent]);
  },
);

test("the cap binds on a server that reports no usage", async ({ opened }) => {
  const { agent } = await opened([{ tool: read("add.js"), usage: { input: 0, output: 0 } }], {
    wire: "completions",
    options: { limits: { costUsd: 0.05, turns: 50 } },
  });
  expect((await agent.send("Go")).end).toBe("cost_limit");
});

test.for(["anthropic", "completions"] as const)(
  "a reply that broke off over %s is paid for",
  async (wire, { opened }) => {
    const lost = "word ".repeat(7_000);
    const frames = {
      anthropic: [
        { type: "message_start", message: { id: "m", usage: { input_tokens: 100, output_tokens: 1 } } },
        { type: "content_block_start", index: 0, content_block: { type: "text", text: "" } },
        { type: "content_block_delta", index: 0, delta: { type: "text_delta", text: lost } },
      ],
      completions: [{ choices: [{ delta: { content: lost } }] }],
    }[wire];
    const { agent, requests } = await opened([{ frames }], { wire, options: { limits: { costUsd: 0.1 } } });
    expect((await agent.send("Go")).end).toBe("cost_limit");
    expect([requests.length, agent.stats().usage.outputTokens]).toEqual([1, 10_000]);
  },
);

test.for([
  [0.03, "enabled"],
  [0.01, "disabled"],
] as const)("a budget for thinking comes out of a cap of $%d", async ([costUsd, type], { opened }) => {
  const { agent, requests } = await opened([DONE], { options: { model: "claude-haiku-4-5", limits: { costUsd } } });
  await agent.send("Go");
  const { max_tokens, thinking } = JSON.parse(requests[0].body);
  expect([(max_tokens * 5) / 1e6 < costUsd, thinking.type]).toEqual([true, type]);
});

describe("a local model", () => {
  const wire = "completions";

  test.for([{ id: "" }, { index: 0 }])("gets each result of calls that all have %o", async (head, { opened }) => {
    const tools = [read("add.js"), read("package.json")].map((call) => ({ ...call, head }));
    const { agent, requests } = await opened([{ tools }, { text: "<think>\nHm.\n</think>\n\nDone." }], { wire });
    expect((await agent.send("Go")).text).toBe("Done.");
    expect(requests[1].results).toEqual([expect.stringContaining("a - b"), expect.stringContaining("scripts")]);
  });

  test("does not answer with a call that it wrote as text, but may speak of one", async ({ opened }) => {
    const json = '{"name": "read", "arguments": {"path": "a"}}';
    const xml = "I will look.\n<function=read>\n<parameter=path>a</parameter>\n</function>";
    const [about, other] = [`${json} reads a file.`, json.replace("read", "weather")];
    const texts = [json, xml, `\`\`\`json\n${json}\n\`\`\``, json, json, about, other];
    const { agent } = await opened(
      texts.map((text) => ({ text })),
      { wire },
    );
    expect(await agent.send("Go")).toEqual({ end: "error", text: expect.stringContaining("tool calls as text") });
    expect([(await agent.send("Go")).text, (await agent.send("Go")).text]).toEqual([about, other]);
  });

  test("has room to reply in a small window, and is not sent what cannot fit", async ({ opened }) => {
    const { agent, project, requests } = await opened([DONE]);
    project.writeHome("models.yaml", `models:\n  ollama/q: {api_base: "${project.model.url}", context_window: 8192}`);
    agent.setModel(null);
    await agent.send("word ".repeat(2_500));
    expect(JSON.parse(requests[0].body).max_tokens).toBeGreaterThan(1_500);
    expect(await agent.send("word ".repeat(6_000))).toEqual({ end: "overflow", text: expect.stringContaining("8192") });
    expect(requests).toHaveLength(1);
  });
});

test("a key that was hidden from the model is not overwritten", async ({ opened }) => {
  const rewrite = ({ results }) => ({ tool: write(".env", `${results[0]}\nPORT=1`) });
  const { agent, project, requests } = await opened(
    (request) => [{ tool: read(".env") }, rewrite(request), DONE][request.results.length],
    { files: { ".env": `KEY=${KEY}` } },
  );
  await agent.send("Go");
  expect(project.read(".env")).toBe(`KEY=${KEY}`);
  expect(requests[2].results[1]).toContain("would replace a real key");
});

test("a resumed conversation does not overwrite what the user changed meanwhile", async ({ opened }) => {
  const { agent, project, requests } = await opened([{ tool: write("a", "1") }, DONE, { tool: write("a", "2") }, DONE]);
  await agent.send("Go");
  project.write({ a: "1, and mine" });
  agent.conversation = new Conversation(agent.conversation.file);
  await agent.send("Again");
  expect([project.read("a"), requests[3].results[1]]).toEqual(["1, and mine", expect.stringContaining("has changed")]);
});

test("tools are forbidden by Claude Code's names too, and a name without effect is told", async ({ opened }) => {
  const { agent, requests, ofType } = await opened([{ tool: { name: "Bash", input: { command: "true" } } }, DONE], {
    options: { withoutTools: ["Bash", "WebFetch", "Task", "Edit", "Bash(git push:*)"] },
  });
  await agent.send("Go");
  expect(requests[0].tools).toEqual(expect.arrayContaining(["read", "write", "task", "web_search"]));
  for (const name of ["shell", "web_fetch", "delegate", "edit"]) expect(requests[0].tools).not.toContain(name);
  expect(requests[1].results).toEqual([expect.stringContaining('no tool "Bash"')]);
  expect(ofType("warning")).toMatchObject([{ text: expect.stringContaining("Bash(git push:*)") }]);
});

test("the long output that a crashed agent left is removed, and a live one's is not", async ({ opened }) => {
  const { agent, project } = await opened([DONE]);
  const folder = join(project.home, "conversations/output");
  for (const pid of [spawnSync("true").pid, process.pid]) mkdirSync(join(folder, `${pid}-x`), { recursive: true });
  await agent[Symbol.asyncDispose]();
  expect(readdirSync(folder)).toEqual([`${process.pid}-x`]);
});
