import { mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { onTestFinished } from "vitest";
import type { Exit, Launch } from "../../src/agents/adapter.js";
import { adapterOf } from "../../src/agents/table.js";
import type { AgentSpec } from "../../src/core/spec.js";

export const NOW = Date.parse("2027-01-02T09:37:00Z");
export const RECORDINGS = join(import.meta.dirname, "../fixtures/streams");

export type Overrides = Partial<Omit<Launch, "agent">> & { agent?: Partial<AgentSpec> };

export const launchOf = (name: string, { agent, ...rest }: Overrides = {}): Launch => ({
  agent: {
    name,
    command: name,
    args: [],
    model: null,
    sandboxed: true,
    billing: { mode: "api", detail: "" },
    ...agent,
  },
  dir: "/project",
  env: {},
  readOnly: false,
  resume: null,
  budgetUsd: null,
  outboxDir: "/nowhere/outbox",
  usageFile: "/nowhere/usage.json",
  ...rest,
});

export const exitOf = (exit: Partial<Exit> = {}): Exit => ({ code: 0, stdout: "", stderr: "", now: NOW, ...exit });

export const recording = (name: string) =>
  readFileSync(join(RECORDINGS, `${name}.jsonl`), "utf8")
    .trim()
    .split("\n");

export const jsonLines = (...events: object[]) => events.map((event) => JSON.stringify(event));

/** Plays a process's output to a reader, as the engine does. */
export function replay(name: string, lines: string[], exit: Partial<Exit> = {}, overrides: Overrides = {}) {
  const adapter = adapterOf(name);
  const reader = adapter.reader(launchOf(name, overrides));
  const steps = (adapter.can.stream ? lines : []).map((line) => {
    reader.line(line);
    return { ...reader.progress };
  });
  const verdict = reader.finish(exitOf({ stdout: lines.join("\n"), ...exit }));
  return { ...verdict, ...reader.progress, steps };
}

/** A folder that lasts for one test. Objects among `files` are written as JSON. */
export function scratch(files: Record<string, string | object> = {}): string {
  const root = realpathSync(mkdtempSync(join(tmpdir(), "autoloop-agents-")));
  onTestFinished(() => rmSync(root, { recursive: true, force: true, maxRetries: 3 }));
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    writeFileSync(join(root, path), typeof content === "string" ? content : JSON.stringify(content));
  }
  return root;
}
