import type { Writable } from "node:stream";
import { isDeepStrictEqual } from "node:util";
import { clip, oneLine } from "../core/format.js";
import type { Question, RoundEnd, RoundReport } from "../core/round.js";
import { CappedLog, lineSplitter } from "../host/output.js";
import { mask } from "../host/secrets.js";
import type { Job, JobResult, Supervisor } from "../host/supervisor.js";
import type { Input, Launch, Progress, Verdict } from "./adapter.js";
import { processFor } from "./launch.js";
import type { Spare } from "./spare.js";

/** How long an agent may linger after its final result. */
const EXIT_GRACE_MS = 5_000;
const MESSAGE_CHARS = 3_000;
const LISTED = 5;
const OF_A_SCRIPT = { head: 64 * 2 ** 10, tail: 2 ** 20 };
/** A stray daemon is ordinary. It is lost work only when the agent says that it is counting on it. */
const AWAITS_SOMETHING =
  /(?:\bwill|['’]ll|\b(?:I|we)(?:['’]m|['’]re| am| are)|\blet me|\blet['’]s|^|[.!;:,…] )\s*(?:now |just |still )?wait(?:ing)?\b|\b(?:started|running|launched)\b.{0,60}\bin the background|\bis still running/im;

export type AgentJob = {
  launch: Launch;
  prompt: string;
  /** A process that fits the launch, and is there already. */
  spare?: Spare;
  stdoutFile: string;
  stderrFile: string;
  timeoutMs: number;
  idleTimeoutMs: number;
  signal: AbortSignal;
  onSpawn?(pid: number): void;
  onStdout?(): void;
  onProgress(progress: Pick<Progress, "activity" | "usage">): void;
  /** Asked of a silent agent before it is given up on: have files changed since the last time? */
  isWriting(): Promise<boolean>;
};

/** Runs one agent process to its end. `closingWords` is the whole of the message that the report masks and clips. */
export async function runAgent(
  supervisor: Supervisor,
  job: AgentJob,
): Promise<{ report: RoundReport; closingWords: string; questions: Question[] }> {
  const { adapter, launch, start } = processFor(job.launch, job.prompt);
  const reader = adapter.reader(launch);
  const { spare } = job;
  const logs = {
    stdout: new CappedLog(job.stdoutFile, adapter.asScript ? OF_A_SCRIPT : undefined),
    stderr: new CappedLog(job.stderrFile),
  };
  const lines = adapter.can.stream ? lineSplitter((line) => reader.line(line)) : null;
  const isIdle = idleness(job);
  let latestOutput = "";
  let finishedAtMs: number | null = null;

  const perform = (process: Job) =>
    adapter.perform?.(process, launch, supervisor) ?? supervisor.run(process, spare?.started);
  let result: JobResult;
  try {
    result = await perform({
      ...start,
      stdin: adapter.asScript ? null : job.prompt,
      converse: reader.converse && ((stdin) => reader.converse?.(inputOf(stdin, spare), job.prompt)),
      leavesQuietly: reader.leavesQuietly,
      onSpawn: job.onSpawn,
      timeoutMs: job.timeoutMs,
      signal: job.signal,
      onOutput(stream, chunk) {
        logs[stream].write(chunk);
        if (stream === "stdout") {
          job.onStdout?.();
          lines?.write(chunk);
        }
        if (!lines) latestOutput = chunk.subarray(-2_000).toString();
      },
      watch({ awakeMs, silentMs }) {
        reader.poll?.(() => logs.stdout.ends());
        const { activity, usage, phase, openTools } = reader.progress;
        job.onProgress({
          activity: oneLine(lines ? mask(activity) : (mask(latestOutput).trimEnd().split("\n").at(-1) ?? ""), 200),
          usage,
        });
        finishedAtMs = phase === "finished" ? (finishedAtMs ?? awakeMs) : null;
        if (finishedAtMs !== null) return awakeMs - finishedAtMs >= EXIT_GRACE_MS ? "done" : null;
        if (phase === "doomed") return "done";
        if (launch.budgetUsd !== null && (usage.costUsd ?? 0) > launch.budgetUsd) return "over_budget";
        return lines && openTools === 0 && isIdle(awakeMs, silentMs) ? "idle" : null;
      },
    });
    lines?.flush();
  } finally {
    logs.stdout.close();
    logs.stderr.close();
  }

  const stderr = logs.stderr.tail();
  const hadFinished = reader.progress.phase === "finished";
  const stdout = adapter.asScript ? logs.stdout.ends() : logs.stdout.tail();
  const verdict = reader.finish({ code: result.code, stdout, stderr, now: Date.now() });
  const leftovers = [...verdict.unfinishedTasks, ...result.leftovers];
  const end = endOf(hadFinished ? { ...result, cutoff: null } : result, verdict);
  // One that had to be ended may not have got to it.
  const heard = result.code === 0 && launch.guidance?.lastTaken;
  const report: RoundReport = {
    end,
    message: clip(mask(verdict.message).trim(), MESSAGE_CHARS),
    stderr: mask(stderr).trim().slice(-1_000),
    usage: reader.progress.usage,
    session: adapter.can.resume ? reader.progress.session : null,
    denials: verdict.denials.slice(0, LISTED).map(({ tool, detail }) => ({ tool, detail: oneLine(mask(detail), 500) })),
    leftovers: leftovers.slice(0, LISTED).map((command) => oneLine(mask(command), 120)),
    lostBackgroundWork:
      verdict.unfinishedTasks.length > 0 ||
      (leftovers.length > 0 && AWAITS_SOMETHING.test(verdict.message.slice(-500))),
    durationMs: result.awakeMs,
    ...(heard && end.kind === "completed" && { heardGuidance: heard }),
  };
  return { report, closingWords: verdict.message, questions: verdict.questions ?? [] };
}

const inputOf = (stdin: Writable, spare: Spare | undefined): Input => ({
  isSpare: spare !== undefined,
  send(message) {
    const wasSent = spare?.greeting.some((sent) => isDeepStrictEqual(sent, message));
    if (!wasSent && stdin.writable) stdin.write(`${JSON.stringify(message)}\n`);
  },
  end: () => void stdin.end(),
});

function endOf({ cutoff, asleepMs }: JobResult, { failure }: Verdict): RoundEnd {
  // Connections do not survive the machine's sleep, and that is nobody's fault.
  if (asleepMs > 0 && (cutoff === "idle" || (!cutoff && failure?.kind === "crashed"))) return { kind: "interrupted" };
  if (cutoff) return { kind: cutoff };
  return failure ? { ...failure, message: clip(mask(failure.message), 1_000) } : { kind: "completed" };
}

/** Silence alone is not idleness while files keep changing. */
function idleness({ idleTimeoutMs, isWriting }: AgentJob) {
  let excusedAtMs = 0;
  let looked: "not yet" | "looking" | "nothing written" = "not yet";
  return (awakeMs: number, silentMs: number) => {
    if (Math.min(silentMs, awakeMs - excusedAtMs) < idleTimeoutMs) looked = "not yet";
    else if (looked === "not yet") {
      looked = "looking";
      void isWriting()
        .catch(() => false)
        .then((writing) => {
          if (writing) excusedAtMs = awakeMs;
          else looked = "nothing written";
        });
    }
    return looked === "nothing written";
  };
}
