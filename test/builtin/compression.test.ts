import * as fc from "fast-check";
import { expect } from "vitest";
import { compressed, tokensOf } from "../../src/builtin/compression.js";
import { STRATEGIES } from "../../src/builtin/config.js";
import { findConversation } from "../../src/builtin/conversations.js";
import { fromUser, paired, resultOf } from "../../src/builtin/messages.js";
import { read, test } from "./in-process.js";

const TASK = "Count the herons, and never the egrets.";
const files = { small: "heron\n".repeat(60), large: "a heron stands in the reeds\n".repeat(900) };
const DONE = { text: "Done." };

/** What the model would read of a request, at 3.5 characters a token. */
function tokensIn(body: string): number {
  const { system, tools, messages } = JSON.parse(body);
  const read = [...system, ...messages.flatMap(({ content }) => content)].map(
    (block) => block.text ?? block.content ?? block.input ?? block,
  );
  return [tools, ...read].map((part) => (typeof part === "string" ? part : JSON.stringify(part))).join("").length / 3.5;
}

test.for(STRATEGIES)(
  "500 turns under %s stay in the limit, and keep the task and the to-do list",
  { timeout: 300_000 },
  async (strategy, { opened }) => {
    const script = Array.from({ length: 499 }, (_, turn) => ({
      tools: turn % 50 === 7 ? [read("large"), read("large")] : [read("small")],
    }));
    const summaries = [];
    const aside = ({ body }) => ({ text: `Summary ${summaries.push(body.length)}.` });
    const config = { MEMORY_STRATEGY: strategy, MEMORY_COMPRESSION_THRESHOLD: 6_000 };
    const { agent, project, requests, ofType } = await opened([...script, DONE], { files, config, aside });
    agent.conversation.todos.push({ text: "Tally the marsh", state: "pending" });
    expect(await agent.send(TASK)).toEqual({ end: "answered", text: "Done." });

    expect(requests).toHaveLength(500);
    for (const { body } of requests) {
      expect(tokensIn(body)).toBeLessThan(6_000);
      expect(body).toContain(TASK);
      expect(body.match(/(?<="tool_use_id":")\w+/g)).toEqual(body.match(/(?<="id":")toolu\w+/g));
    }
    expect(Math.max(...ofType("compressed").map(({ toTokens }) => toTokens))).toBeLessThan(6_000);
    expect(requests[499].body).toContain("Tally the marsh");
    expect(requests[499].body).toContain(strategy === "deletion" ? "were deleted" : `Summary ${summaries.length}.`);
    expect(summaries.length > 0).toBe(strategy !== "deletion");
    expect(agent.stats().compressions).toBeLessThan(60);
    expect(findConversation(project.env).messages).toEqual(JSON.parse(JSON.stringify(agent.conversation.messages)));
  },
);

test("a request that overflows is compressed and sent again, even if no summary can be had", async ({ opened }) => {
  const script = [{ tool: read("large"), times: 4 }, { error: "overflow" as const }, DONE];
  const { agent, requests, ofType } = await opened(script, { files, aside: () => ({ error: 401 }) });
  expect((await agent.send(TASK)).end).toBe("answered");
  expect(requests[5].body.length).toBeLessThan(requests[4].body.length / 2);
  expect(requests[5].body).toMatch(/conversation summary.*read.*large/);
  expect(ofType("warning")).toHaveLength(1);
});

test("a task that cannot fit is an overflow, and a short conversation is left alone", async ({ opened }) => {
  const { agent, requests } = await opened([{ error: "overflow" }]);
  expect((await agent.send(TASK)).end).toBe("overflow");
  expect(await agent.compress()).toBeNull();
  expect(requests).toHaveLength(1);
});

test("a compression that is stopped says so", async ({ opened }) => {
  const { agent } = await opened([{ text: "word ".repeat(2_000) }]);
  for (const text of [TASK, "More"]) await agent.send(text);
  expect(await agent.compress(AbortSignal.abort())).toMatchObject({ end: "interrupted" });
  expect(await agent.compress()).toHaveProperty("toTokens");
});

test("any conversation comes out paired, within its room, and with its first and last request", async () => {
  const reply = (sizes: number[], at: number) => {
    const calls = sizes.map((size, n) => ({
      type: "toolCall",
      id: `${at}.${n}`,
      name: "write",
      arguments: { content: "x".repeat(size) },
    }));
    return [
      { role: "assistant", content: calls },
      ...calls.map((call, n) => resultOf(call, "y".repeat(sizes[n]), false)),
    ];
  };
  const steps = fc.array(fc.option(fc.array(fc.nat(30_000), { minLength: 1, maxLength: 4 })), { maxLength: 30 });
  const property = fc.asyncProperty(steps, fc.constantFrom(...STRATEGIES), async (shapes, strategy) => {
    const messages = [
      fromUser(TASK),
      ...shapes.flatMap((sizes, at) => (sizes ? reply(sizes, at) : fromUser(`Request ${at}`))),
    ];
    const summarise = async () => "z".repeat(100_000);
    const result = await compressed(messages, {
      strategy,
      keep: 6,
      targetTokens: 1_500,
      roomTokens: 5_000,
      todos: [],
      summarise,
    });
    expect(paired(result)).toEqual(result);
    expect(tokensOf(result)).toBeLessThanOrEqual(5_000);
    expect(result[0]).toBe(messages[0]);
    expect(result).toContain(messages.findLast(({ role }) => role === "user"));
  });
  await fc.assert(property, { seed: 1, numRuns: 100 });
});
