/** Running one of the user's own shell commands. */
import { oneLine } from "../core/format.js";
import { refusalIn } from "../host/sandbox/refusals.js";
import { mask } from "../host/secrets.js";
import type { Argv, Confine, Job, Supervisor } from "../host/supervisor.js";

const KEPT_STDOUT_BYTES = 2 ** 21;
/** More than is shown, so that a secret is whole when it is masked. */
const KEPT_TAIL_CHARS = 8_000;

export type Shell = Pick<Job, "env" | "signal" | "opensJournal"> & { supervisor: Supervisor; confine?: Confine };

/** `failure` is null if it succeeded, and otherwise ends with the last of its output. */
export async function shell(
  { supervisor, env, signal, confine, opensJournal }: Shell,
  command: string,
  dir: string,
  timeoutMs: number,
  stdin = "",
) {
  let [tail, bytes] = ["", 0];
  let refusal: string | null = null;
  const argv: Argv = ["/bin/sh", "-c", command];
  const chunks: Buffer[] = [];
  const { code, cutoff, awakeMs } = await supervisor.run({
    ...{ argv: confine?.(argv) ?? argv, dir, env, stdin, timeoutMs, signal, opensJournal },
    onOutput(stream, chunk) {
      tail = (tail + chunk.subarray(-KEPT_TAIL_CHARS)).slice(-KEPT_TAIL_CHARS);
      if (stream === "stderr") {
        if (confine) refusal ??= refusalIn(chunk.toString(), env);
        return;
      }
      chunks.push(Buffer.from(chunk));
      for (bytes += chunk.length; bytes > KEPT_STDOUT_BYTES; ) bytes -= chunks.shift()?.length ?? 0;
    },
  });
  const said = refusal ?? oneLine(mask(tail).slice(-400), 400);
  const failure = code === 0 && !cutoff ? null : `${cutoff ?? `exit code ${code}`}${said && `: ${said}`}`;
  return { failure, stdout: Buffer.concat(chunks).toString(), durationMs: awakeMs };
}

/** Each fact becomes AUTOLOOP_<NAME>. */
export const withVariables = (env: NodeJS.ProcessEnv, facts: Record<string, string | number>) => ({
  ...env,
  ...Object.fromEntries(
    Object.entries(facts).map(([key, value]) => [`AUTOLOOP_${key.toUpperCase()}`, String(value).replaceAll("\0", "")]),
  ),
});
