/** One round of the built-in agent, held to the same watch as a process. Quick bundles share this one's chunks. */

import { dirname } from "node:path";
import { parseArgs } from "node:util";
import { type AgentEvent, type AgentOptions, type Outcome, openAgent } from "../builtin/agent.js";
import { newConversation } from "../builtin/conversation.js";
import { conversationWithId, sweepConversations } from "../builtin/conversations.js";
import { EFFORTS } from "../builtin/models-file.js";
import { clip } from "../core/format.js";
import type { Cutoff } from "../core/round.js";
import { stopwatch } from "../host/clock.js";
import { AutoloopError, badInput } from "../host/errors.js";
import { checkoutTop } from "../host/path.js";
import type { Job, JobResult, Supervisor } from "../host/supervisor.js";
import type { Launch } from "./adapter.js";
import { list, parseFields } from "./json.js";

/** The saved conversation has the whole of each call and result. */
const LONGEST_SHOWN = 4_000;

/** Every round reads the same settings, and would repeat what is wrong with them. */
const warnedOf = new Set<string>();

type Notice = { title: string; text: string };
type Result = { type: "result"; end: Outcome["end"] | "login" | "refused" | "session_lost"; text: string };
type Line =
  AgentEvent | Result | { type: "conversation"; id: string; model: string } | { type: "unfinished"; command: string };

type Round = {
  job: Job;
  launch: Launch;
  flags: string[];
  supervisor: Supervisor;
  signal: AbortSignal;
  print(line: Line): void;
};

export async function performRound(
  job: Job,
  launch: Launch,
  flags: string[],
  supervisor: Supervisor,
): Promise<JobResult> {
  const stop = new AbortController();
  let cutoff: Cutoff | null = null;
  let heardAtMs = 0;
  const clock = stopwatch(() => {
    const awakeMs = clock.read();
    const watched = job.signal.aborted ? "interrupted" : job.watch?.({ awakeMs, silentMs: awakeMs - heardAtMs });
    const reason = watched ?? (awakeMs >= job.timeoutMs ? "timeout" : null);
    if (!reason || stop.signal.aborted) return;
    if (reason !== "done") cutoff = reason;
    stop.abort();
  });
  const print = (line: Line) => {
    heardAtMs = clock.read();
    if (line.type === "warning" && !warnedOf.has(line.text)) {
      warnedOf.add(line.text);
      launch.warn?.(line.text);
    }
    if (line.type === "text" || line.type === "reasoning" || line.type === "drafting" || line.type === "request")
      return;
    const shown = (_: string, value: unknown) =>
      typeof value === "string" && line.type !== "result" ? clip(value, LONGEST_SHOWN) : value;
    const brief = line.type === "tool.end" ? { ...line, call: { id: line.call.id } } : line;
    job.onOutput("stdout", Buffer.from(`${JSON.stringify(brief, shown)}\n`));
  };
  try {
    const signal = AbortSignal.any([job.signal, stop.signal]);
    const { end, text } = await work({ job, launch, flags, supervisor, signal, print }).catch(refusal);
    print({ type: "result", end, text });
    if (end === "interrupted") cutoff ??= "interrupted";
    return { code: end === "answered" ? 0 : 1, cutoff, leftovers: [], ...clock.stop() };
  } finally {
    clock.stop();
  }
}

function refusal(error: unknown): Omit<Result, "type"> {
  if (!(error instanceof AutoloopError)) throw error;
  const end =
    error.code === "no_key" || error.code === "no_model"
      ? "login"
      : error.code === "session_lost"
        ? error.code
        : "refused";
  return { end, text: `${error.message} ${error.next}` };
}

async function work({ job, launch, flags, supervisor, signal, print }: Round): Promise<Outcome> {
  const { dir, env } = job;
  const { id, ...options } = readFlags(flags, launch);
  const conversation = id ? conversationWithId(env, id) : newConversation(env, dir, { of: "rounds" });
  if (!conversation) throw badInput("session_lost", `Conversation ${id} is gone.`, "Start another.");
  const notices: Notice[] = [];
  await using agent = await openAgent({
    ...{ ...options, dir, env, conversation, confine: launch.confine, roots: rootsOf(job), onEvent: print },
    // Each command is this round's, as an agent's process would be.
    supervisor: Object.assign(Object.create(supervisor), {
      run: (command: Job) => supervisor.run({ ...command, onSpawn: job.onSpawn }),
    }),
    approve: () =>
      supervisor.clearedToAct.then(
        () => true,
        () => false,
      ),
    guidance: () => launch.guidance?.take() ?? null,
    notify: async (title, text) => void notices.push({ title, text }),
  });
  print({ type: "conversation", id: conversation.id, model: agent.stats().model });
  const outcome = await agent.send(withPaths(job.stdin ?? "", env), signal);
  sweepConversations(env);
  for (const command of agent.running()) print({ type: "unfinished", command });
  return outcome.end === "answered" ? { ...outcome, text: withNotices(outcome.text, notices) } : outcome;
}

const TEXT = { type: "string" } as const;
const FLAGS = {
  model: TEXT,
  effort: TEXT,
  "max-turns": TEXT,
  "without-tools": TEXT,
  "read-only": { type: "boolean" },
  resume: TEXT,
  conversation: TEXT,
} as const;

function readFlags(args: string[], { budgetUsd }: Launch) {
  const wrong = (what: string) =>
    badInput(
      "bad_agent_flag",
      `The built-in agent's arguments are wrong: ${what}.`,
      `It takes --${Object.keys(FLAGS).join(", --")}.`,
    );
  let values: ReturnType<typeof parseArgs<{ options: typeof FLAGS }>>["values"];
  try {
    ({ values } = parseArgs({ args, options: FLAGS }));
  } catch (error) {
    throw wrong((error as Error).message);
  }
  const effort = EFFORTS.find((level) => level === values.effort);
  if (values.effort && !effort) throw wrong(`--effort is one of ${EFFORTS.join(", ")}`);
  const turns = values["max-turns"];
  if (turns && !/^[1-9]\d*$/.test(turns)) throw wrong("--max-turns is a whole number");
  const readOnly = values["read-only"];
  return {
    // A reviewer judges afresh, whatever conversation the builder carries on.
    id: values.resume ?? (readOnly ? undefined : values.conversation),
    ...{ model: values.model, effort, readOnly, withoutTools: values["without-tools"]?.split(",") },
    limits: { costUsd: budgetUsd, turns: turns ? Number(turns) : undefined },
  };
}

const FILE_VARIABLES = ["AUTOLOOP_CONTEXT", "AGENT_AUTOLOOP_CONTEXT"];

/** The workspace, the run's notes, and for reading the run's own files and its preset. */
function rootsOf({ dir, env }: Job): AgentOptions["roots"] {
  const folders = (...paths: (string | undefined)[]) => [...new Set(paths.filter((path) => path !== undefined))];
  const write = folders(checkoutTop(dir), env.AUTOLOOP_STATE_DIR);
  const given = [...FILE_VARIABLES, "AUTOLOOP_PROMPT_PATH"].map((name) => env[name] && dirname(env[name]));
  return {
    write,
    read: folders(...write, ...given, env.AUTOLOOP_PROJECT_DIR, env.AUTOLOOP_MEMORY_FILE).filter(Boolean),
  };
}

/** Prompts name these files by their variables, which only a shell could expand. */
const withPaths = (prompt: string, env: NodeJS.ProcessEnv) =>
  [
    prompt,
    ...FILE_VARIABLES.flatMap((name) => (env[name] && prompt.includes(`$${name}`) ? [`$${name} is ${env[name]}`] : [])),
  ].join("\n");

/** The engine hears notices from the receipt that closes a message. The agent may have written one of its own. */
function withNotices(message: string, notices: Notice[]): string {
  if (notices.length === 0) return message;
  const [, before, json = ""] = /^(.*)```(?:agent-)?autoloop\s(.*)```$/s.exec(message) ?? [];
  const own = parseFields(json);
  const receipt = JSON.stringify({ ...own, notice: [...list(own?.notice), ...notices] });
  return `${own ? before : `${message}\n\n`}\`\`\`autoloop\n${receipt}\n\`\`\``;
}
