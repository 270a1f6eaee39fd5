/** The user's hooks, and their command for notification. */
import assert from "node:assert";
import type { Ending } from "../core/events.js";
import { asTyped, oneLine } from "../core/format.js";
import { jsonObject } from "../core/json.js";
import { type Hook, lineageOf } from "../core/spec.js";
import { isSuccess } from "../core/state.js";
import { envIn } from "../workspace/environment.js";
import { watchForRefusals } from "./confinement.js";
import { fillCommand } from "./prompts/placeholders.js";
import type { Run } from "./run.js";
import { shell, withVariables } from "./shell.js";

type Facts = Record<string, string | number>;

/** What a hook may rewrite. A hook that may gets it on stdin. */
type Subject = { prompt?: string; topic?: string; payload?: string };

export const hasHooks = ({ state }: Run, ...phases: Hook["phase"][]) =>
  state.spec.hooks.some(({ phase }) => phases.includes(phase));

/** Runs a phase's hooks in order, up to the first failure that `on_error` does not pass over. */
export async function runHooks<T extends Subject>(run: Run, phase: Hook["phase"], given = {} as T, more: Facts = {}) {
  const { spec, open, iterations } = run.state;
  const lastLines: string[] = [];
  let subject = given;
  for (const hook of spec.hooks.filter((other) => other.phase === phase)) {
    const facts = {
      ...{ run_id: run.id, iteration: open?.iteration ?? iterations, item: spec.item?.title ?? "" },
      ...{ project_dir: run.preset ? spec.dir : spec.checkout, preset: run.preset?.name ?? "", state_dir: run.notes() },
      ...(subject.topic && { emit_topic: subject.topic, emit_payload: subject.payload ?? "" }),
      ...more,
    };
    const env = withVariables(envIn(spec.root, spec, run.env), facts);
    const signal = phase === "post_run" ? new AbortController().signal : run.signal;
    const dir = (phase.endsWith("_emit") && run.preset?.dir) || spec.dir;
    const stdin = hook.mutate === "prompt" ? subject.prompt : "";
    const context = { supervisor: run.supervisor, env, signal, opensJournal: true };
    const { failure, stdout } = await shell(
      context,
      fillCommand(run, hook.command),
      dir,
      spec.limits.checkTimeoutMs,
      stdin,
    );
    if (signal.aborted) break;
    if (!failure) {
      subject = { ...subject, ...mutation(hook, stdout) };
      lastLines.push(oneLine(stdout.trim().split("\n").at(-1) ?? "", 400));
      continue;
    }
    const detail = `The ${phase} hook \`${oneLine(asTyped(hook.command), 100)}\` failed (${failure}).`;
    if (hook.onError === "warn" || phase === "post_run" || phase === "on_failure") {
      run.warn(detail);
      continue;
    }
    const halt: Ending =
      hook.onError === "suspend"
        ? { outcome: "stopped", stopReason: "suspended", detail }
        : { outcome: "failed", stopReason: "hook_failed", detail };
    return { subject, lastLines, halt };
  }
  return { subject, lastLines, halt: undefined };
}

function mutation({ mutate }: Hook, stdout: string): Subject {
  const printed = (/<<<AUTOLOOP_MUTATE>>>(.*?)<<<END>>>/s.exec(stdout)?.[1] ?? stdout).trim();
  if (mutate === "none" || printed === "") return {};
  const object = jsonObject(printed) ?? (mutate === "prompt" ? { prompt: printed } : {});
  const keys = mutate === "prompt" ? ["prompt"] : ["topic", "payload"];
  return Object.fromEntries(keys.flatMap((key) => (typeof object[key] === "string" ? [[key, object[key]]] : [])));
}

/** The effect for hooks that the run waits on. Returns how the run ends if one of them says so. */
export async function runPhase(run: Run, phase: "pre_run" | "on_accept"): Promise<Ending | undefined> {
  run.show("check", `the ${phase} hook`);
  const { halt, lastLines } = await runHooks(run, phase);
  const { tree } = await run.workspace.settle();
  const notices = phase === "on_accept" ? lastLines.filter(Boolean) : [];
  await run.record(
    halt || run.signal.aborted ? { type: "checkpoint.taken", tree } : { type: "hooks.ran", phase, tree, notices },
  );
  return halt;
}

/** Tells the `post_run` hooks and `notify.command` how the run ended or why it is parked. */
export async function announce(run: Run): Promise<void> {
  const { spec, ending } = run.state;
  assert(ending);
  watchForRefusals(run);
  const { outcome, stopReason } = ending;
  if (outcome !== "waiting") await runHooks(run, "post_run", {}, { stop_reason: stopReason, outcome });
  // A plan goes on around an item that asks, so the item speaks up. Any other child's end is its parent's news.
  const isNews = !lineageOf(spec) || (spec.item && stopReason === "question");
  if (isNews && stopReason !== "interrupted") await notify(run, ending);
}

export async function notify(run: Run, ending: Ending): Promise<void> {
  const { spec, iterations } = run.state;
  const { outcome, stopReason, detail } = ending;
  const kind = isSuccess(ending) ? "completed" : outcome === "stopped" ? "stopped" : "failed";
  if (!spec.notify || (outcome !== "waiting" && !spec.notify.on.includes(kind))) return;
  const facts = {
    ...{ run_id: run.id, outcome, stop_reason: stopReason, detail, iterations },
    ...{ preset: run.preset?.name ?? "", project_dir: run.preset?.dir ?? spec.checkout, work_dir: spec.checkout },
  };
  const context = {
    supervisor: run.supervisor,
    env: withVariables(run.env, facts),
    signal: new AbortController().signal,
    opensJournal: true,
  };
  const command = fillCommand(run, spec.notify.command);
  const { failure } = await shell(context, command, spec.checkout, spec.notify.timeoutMs, JSON.stringify(facts));
  if (failure) run.warn(`The notify command failed (${failure}).`);
}
