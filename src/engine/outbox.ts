/** The agent's side of a round: its context file, and one file for each signal. It loads fast, for `emit`. */
import { existsSync, mkdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Signal } from "../core/round.js";
import { badInput } from "../host/errors.js";

/** The JSON file that AUTOLOOP_CONTEXT names. It exists only while its round does. */
export type RoundContext = {
  runId: string;
  call: number;
  iteration: number;
  role: string;
  allowedEvents: string[];
  canAsk: boolean;
  guidance: string[];
  answers: { title: string; chosen: string }[];
  stateDir: string;
  home: string;
  outbox: string;
};

export function roundContext(env: NodeJS.ProcessEnv): RoundContext | null {
  const file = env.AUTOLOOP_CONTEXT;
  return file && existsSync(file) ? JSON.parse(readFileSync(file, "utf8")) : null;
}

/** Why a role may not send a signal, or null if it may. */
export function objection(
  signal: Signal,
  role: Pick<RoundContext, "role" | "allowedEvents" | "canAsk">,
): string | null {
  if (signal.type === "emit") {
    return role.allowedEvents.includes(signal.topic) ? null : `The ${role.role} cannot emit "${signal.topic}".`;
  }
  return role.canAsk || signal.type === "notice" ? null : `The ${role.role} cannot ask or wait.`;
}

export function send(context: RoundContext, signal: Signal): void {
  const reason = objection(signal, context);
  if (reason) throw badInput("signal_refused", reason, `Allowed events: ${context.allowedEvents.join(", ")}.`);
  mkdirSync(context.outbox, { recursive: true });
  // The monotonic clock orders signals from separate processes; the rename shows the engine only whole files.
  const file = join(context.outbox, `${context.call}.${String(process.hrtime.bigint()).padStart(20, "0")}.signal`);
  writeFileSync(`${file}.part`, JSON.stringify(signal));
  renameSync(`${file}.part`, file);
}
