/** Streams that no recording covers. */
import { appendFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { adapters } from "../../src/agents/table.js";
import { NO_USAGE, type Session } from "../../src/core/round.js";
import { exitOf, jsonLines, launchOf, recording, replay, scratch } from "./support.js";

describe("claude", () => {
  const result = (more: object) => ({ type: "result", is_error: false, result: "Done.", session_id: "s", ...more });
  const answer = (id: string) => ({
    type: "assistant",
    message: { id, model: "claude-opus-5-6", usage: { input_tokens: 1e6, output_tokens: 1 } },
  });

  test("running totals of 10, 30 and 60 count 60", () => {
    let resume: Session | null = null;
    const shares = [10, 30, 60].map((total_cost_usd) => {
      const round = replay("claude", jsonLines(result({ total_cost_usd })), {}, { resume });
      resume = round.session;
      return round.usage.costUsd;
    });
    expect(shares).toEqual([10, 20, 30]);
  });

  test("a resumed round is counted when the session's total lacks a killed round", () => {
    const resume = { id: "s", total: { ...NO_USAGE, costUsd: 5 } };
    expect(replay("claude", recording("claude-resume"), {}, { resume }).usage.costUsd).toBeCloseTo(0.0008, 8);
  });

  test("estimates once for each message, until the result gives the dollars", () => {
    const delta = {
      type: "stream_event",
      api_message_id: "a",
      event: { type: "message_delta", usage: { output_tokens: 1e6 } },
    };
    const { steps } = replay(
      "claude",
      jsonLines(answer("a"), answer("a"), delta, answer("b"), result({ total_cost_usd: 27 })),
    );
    expect(steps.map((step) => Math.round(step.usage.costUsd ?? 0))).toEqual([4, 4, 24, 28, 27]);
  });

  test("keeps its estimate when a crash reports zeros", () => {
    const { usage } = replay("claude", jsonLines(answer("a"), result({ is_error: true, total_cost_usd: 0 })));
    expect(usage.costUsd).toBeCloseTo(4);
  });

  const background = recording("claude-background-task");
  const untilFirstResult = background.slice(0, background.findIndex((line) => line.includes('"type":"result"')) + 1);

  test("waits for a background task, and uses the last result", () => {
    const { steps, message, usage } = replay("claude", background);
    expect(steps.findIndex((step) => step.phase === "finished")).toBe(background.length - 1);
    expect(steps[untilFirstResult.length - 1]?.openTools).toBe(1);
    expect({ message, usage }).toMatchObject({
      message: "Second.",
      usage: { inputTokens: 300, costUsd: expect.closeTo(0.0024, 8) },
    });
  });

  test.each([
    ["is still running at the exit", []],
    ["is stopped on the way out", jsonLines({ type: "system", subtype: "background_tasks_changed", tasks: [] })],
  ])("reports a task that %s", (_, closing) => {
    expect(replay("claude", [...untilFirstResult, ...closing])).toMatchObject({
      failure: null,
      unfinishedTasks: ["sleep 12"],
    });
  });

  test("a first result does not stand for a second turn that crashed", () => {
    expect(replay("claude", background.slice(0, -1), { code: 1 }).failure?.kind).toBe("crashed");
  });

  test("a rejected key is doomed at once, and a login only at the second rejection", () => {
    const [withKey = "", rejection = ""] = recording("claude-401");
    const withLogin = withKey.replace("ANTHROPIC_API_KEY", "none");
    const doomed = { phase: "doomed", failure: { kind: "login" } };
    expect(replay("claude", [withKey, rejection], { code: null })).toMatchObject(doomed);
    expect(replay("claude", [withLogin, rejection, rejection], { code: null })).toMatchObject(doomed);
    const renewed = replay("claude", [withLogin, rejection, ...jsonLines(answer("a")), rejection]);
    expect(renewed.steps.map((step) => step.phase)).not.toContain("doomed");
  });

  test("a limit notice that is passed off as a success is a limit", () => {
    const { failure } = replay("claude", jsonLines(result({ result: "Claude AI usage limit reached|1798889842" })));
    expect(failure).toMatchObject({ kind: "usage_limit", resetsAt: 1_798_889_842_000 });
  });

  test("a flood of denials stays bounded", () => {
    const denial = (n: number) => ({ type: "system", subtype: "permission_denied", message: `${n}`.padEnd(5000, "x") });
    const { denials } = replay("claude", jsonLines(...Array.from({ length: 1000 }, (_, n) => denial(n))));
    expect(denials).toHaveLength(100);
    expect(denials[0]?.detail).toHaveLength(1000);
  });

  test("passes a budget that the flag accepts, and lets the user narrow the tools", () => {
    const request = launchOf("claude", { budgetUsd: 1e-9, agent: { args: ["--allowed-tools", "Bash(npm *)"] } });
    const { argv } = adapters.claude.launch(request);
    expect(argv.join(" ")).toContain("--max-budget-usd 0.0001");
    expect(argv.filter((word) => word.startsWith("Bash"))).toEqual(["Bash(npm *)"]);
  });
});

describe("codex", () => {
  const id = "01a2d5c0-9661-7973-8c8f-9d5db5a5cd08";
  const file = `sessions/2027/01/01/rollout-2027-01-01T23-34-00-${id}.jsonl`;
  const total = (input_tokens: number) =>
    `${JSON.stringify({ type: "event_msg", payload: { type: "token_count", info: { total_token_usage: { input_tokens } } } })}\n`;
  const model = (name: string) => `${JSON.stringify({ type: "turn_context", payload: { model: name } })}\n`;

  test("follows the rollout through partial lines, huge lines and a change of model", () => {
    const CODEX_HOME = scratch({ [file]: model("gpt-6.2-sol") + total(1e6) + total(2e6).slice(0, 30) });
    const reader = adapters.codex.reader(launchOf("codex", { env: { CODEX_HOME } }));
    reader.line(JSON.stringify({ type: "thread.started", thread_id: id }));
    reader.poll?.();
    expect(reader.progress.usage.costUsd).toBe(2);

    const huge = `{"payload":"${"é".repeat(1e6)}"}\n`;
    appendFileSync(join(CODEX_HOME, file), total(2e6).slice(30) + huge + model("gpt-6.3-astra") + total(3e6));
    expect(reader.finish(exitOf({ code: null })).failure?.kind).toBe("crashed");
    expect(reader.progress.usage).toMatchObject({ inputTokens: 3e6, costUsd: 2 + 2 + 8 });
  });

  test("a refused patch shows only on stderr", () => {
    const stderr = "ERROR codex_core::tools::router: error=patch rejected: writing is blocked by read-only sandbox\n";
    expect(replay("codex", recording("codex-denial"), { stderr: stderr.repeat(2) }).denials).toEqual([
      { tool: "edit", detail: "patch rejected: writing is blocked by read-only sandbox" },
    ]);
  });

  test("the user replaces one setting and keeps the others", () => {
    const args = ["--config", "sandbox_workspace_write.network_access=false"];
    const { argv } = adapters.codex.launch(launchOf("codex", { agent: { args } }));
    expect(argv.filter((word) => word.includes("network_access"))).toEqual([args[1]]);
    expect(argv).toEqual(expect.arrayContaining(["allow_login_shell=false", "workspace-write"]));
  });

  test("the sandbox is off only when the user says so", () => {
    expect(adapters.codex.launch(launchOf("codex", { agent: { sandboxed: false } })).argv).toContain(
      "danger-full-access",
    );
  });
});

test("pi's zero for a model without a price is an unknown cost", () => {
  const message = { role: "assistant", stopReason: "stop", usage: { input: 5, cost: { total: 0 } } };
  expect(replay("pi", jsonLines({ type: "message_end", message })).usage).toMatchObject({
    inputTokens: 5,
    costUsd: null,
  });
});
