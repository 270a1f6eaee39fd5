import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { command } from "../../src/agents/command.js";
import { exitOf, launchOf, replay, scratch } from "./support.js";

const kindOf = (code: number, stdout: string, stderr = "") =>
  replay("command", [stdout], { code, stderr }).failure?.kind ?? null;

test("arguments reach the command as they are", () => {
  const agent = { command: "printf '%s|'\n", args: ["it's", "$HOME; *", ""] };
  const [program, ...args] = command.launch(launchOf("command", { agent })).argv;
  expect(execFileSync(program, args, { encoding: "utf8" })).toBe("it's|$HOME; *||");
});

test.each([
  ['{"result":"Done.","total_cost_usd":0.5}', { message: "Done.", failure: null, usage: { costUsd: 0.5 } }],
  ['working\n{\n  "result": "Done.",\n  "usage": {}\n}\n', { message: "Done.", usage: { costUsd: null } }],
  ['{"result":"Odd.","is_error":true,"total_cost_usd":1}', { failure: { kind: "crashed" }, usage: { costUsd: 1 } }],
  ['{"result":"429 Too Many Requests","is_error":true}', { failure: { kind: "outage" } }],
  ['{"result":42}', { message: '{"result":42}' }],
  ['{"result":"a"}\nis the format', { message: '{"result":"a"}\nis the format' }],
])("unwraps a closing JSON result, and only that: %j", (stdout, expected) => {
  expect(replay("command", [stdout])).toMatchObject(expected);
});

test("reads usage while the command runs, and ignores what cannot be true", () => {
  const usageFile = join(scratch(), "usage.json");
  const reader = command.reader(launchOf("command", { usageFile }));
  const usageAfter = (content: string) => {
    writeFileSync(usageFile, content);
    reader.poll?.();
    return reader.progress.usage;
  };
  expect(usageAfter('{"input_tokens":7,"cache_write_tokens":2}')).toMatchObject({
    inputTokens: 7,
    cacheWriteTokens: 2,
    costUsd: null,
  });
  expect(usageAfter('{"cost_usd":2}').costUsd).toBe(2);
  expect(usageAfter('{"cost_u').costUsd).toBe(2);
  expect(usageAfter('{"cost_usd":-9,"output_tokens":1e999}')).toMatchObject({ costUsd: 2, outputTokens: 0 });
  writeFileSync(usageFile, '{"cost_usd":3}');
  reader.finish(exitOf({ code: 1 }));
  expect(reader.progress.usage.costUsd).toBe(3);
});

test.each([
  ["You've hit your limit · resets 12:37pm (Europe/Berlin)", "usage_limit"],
  ["You've hit your session limit · resets 2am\n/upgrade to increase your usage limit.", "usage_limit"],
  ["You’ve hit your usage limit. Upgrade to Pro or try again at 12:37 PM.", "usage_limit"],
  ["\u001b[31m5-hour limit reached ∙ resets 2am\u001b[0m\n", "usage_limit"],
  ["Claude usage limit reached. Your limit will reset at 9am (America/Chicago).", "usage_limit"],
  ["You're out of extra usage · resets 4pm (America/Recife)", "usage_limit"],
  ["You're out of usage credits", "credit"],
  ["You've hit your monthly spend limit", "credit"],
  ["Credit balance is too low", "credit"],
  ["Not logged in · Please run /login", "login"],
  ["Invalid API key · Fix external API key", "login"],
  ['API Error: 401 {"type":"error","error":{"type":"authentication_error"}}', "login"],
  ["API Error: 500 Internal server error.", "outage"],
  ["API Error: Request rejected (429) · Rate limit exceeded", "outage"],
  ["API Error: Repeated 529 Overloaded errors.", "outage"],
])("%j is %s at either exit code", (notice, kind) => {
  expect([kindOf(0, notice), kindOf(1, notice), kindOf(1, "", notice)]).toEqual([kind, kind, kind]);
});

test.each([
  ["Error: 529 overloaded_error", "outage"],
  ["starting\nError: read ECONNRESET\n    at TCP.onStreamRead (node:internal)", "outage"],
  ["ERROR: unexpected status 401 Unauthorized", "login"],
  ["429 Too Many Requests", "outage"],
  ["Authentication failed", "login"],
  ["Your OAuth token has expired.", "login"],
  ["error: unexpected argument '--bogus' found\n\nUsage: codex exec [OPTIONS]", "refused"],
  ["Error: thread/resume failed: no rollout found for thread id 01a2 (code -32600)", "session_lost"],
])("a failure with %j is %s", (stderr, kind) => {
  expect(kindOf(1, "", stderr)).toBe(kind);
});

test.each([
  "not ok 3 - returns 429 Too Many Requests",
  "FAIL src/auth.js\nError: Request failed with status code 401",
  "AssertionError: expected 200, got 500 Internal Server Error",
  "Error: 401 Unauthorized\nTests: 1 failed, 4 passed",
  "GET /me returned 401 Unauthorized",
  "I could not finish the rate limit exceeded handler.",
  "SyntaxError: missing ) at line 529",
  "Error: 5000 rows were left",
  "429 files changed",
])("the agent's own failure %j is only a crash", (output) => {
  expect([kindOf(1, output), kindOf(1, "", output)]).toEqual(["crashed", "crashed"]);
});

test("long stdout is never read for a cause", () => {
  expect(kindOf(1, `${"work\n".repeat(200)}Error: 429 Too Many Requests`)).toBe("crashed");
});
