import { isAbsolute, relative, resolve } from "node:path";
import { resolveAgent } from "../agents/resolve.js";
import { DEFAULT_LIMITS } from "../core/limits.js";
import { type CheckSpec, DEFAULT_RECALL, type Hook, type Limits, type RunSpec } from "../core/spec.js";
import { badInput } from "../host/errors.js";
import { detectCheck } from "../workspace/detect-check.js";
import { layered } from "./config.js";
import { GOAL_LOOP } from "./roles.js";
import type { Settings } from "./values.js";

type Place = { dir: string; root: string; env: NodeJS.ProcessEnv };

/** A goal is a loop with a builder and a reviewer. What was asked for wins over the project's config. */
export function goalSpec(
  goal: string,
  asked: Settings,
  config: Settings,
  { dir, root, env }: Place,
  limits = DEFAULT_LIMITS,
): RunSpec {
  const settings = layered(config, asked);
  const agent = resolveAgent(settings, dir, env);
  const defaults = agent.billing.mode === "subscription" ? { ...limits, maxCostUsd: null } : limits;
  return {
    goal,
    workflow: GOAL_LOOP,
    dir,
    root,
    checkout: root,
    worktree: null,
    landing: null,
    item: null,
    part: null,
    agent,
    check:
      checkOf(asked.check, "flag") ??
      checkOf(config.check, "config") ??
      checkOf(detectCheck(dir, root, env), "detected"),
    protect: [...(config.protect ?? []), ...(asked.protect ?? [])].map((glob) => requireInside(glob, dir, root)),
    review: settings.review ?? "auto",
    limits: withLimits(defaults, settings),
    gitBranch: settings.gitBranch ?? null,
    notify: settings.notify
      ? { command: settings.notify, on: ["completed", "failed", "stopped"], timeoutMs: 10_000 }
      : null,
    hooks: roundHooks(settings),
    recall: DEFAULT_RECALL,
    setupCommand: settings.setup ?? null,
  };
}

function roundHooks({ hooks }: Settings): Hook[] {
  const commands = {
    pre_iteration: hooks?.preIteration,
    post_iteration: hooks?.postIteration,
    on_failure: hooks?.onFailure,
  };
  return (Object.keys(commands) as (keyof typeof commands)[]).flatMap((phase) => {
    const command = commands[phase];
    return command ? [{ phase, command, onError: "warn", mutate: "none" }] : [];
  });
}

function requireInside(glob: string, dir: string, root: string): string {
  if (!/^\.\.(\/|$)/.test(relative(root, resolve(dir, glob))))
    return isAbsolute(glob) ? `./${relative(dir, glob)}` : glob;
  throw badInput("bad_value", `--protect ${glob} is outside ${root}.`, "Name paths in the project.");
}

function checkOf(given: string[] | string | null | undefined, source: CheckSpec["source"]): CheckSpec | null {
  const commands = [given ?? []].flat();
  return commands.length > 0 ? { commands, source } : null;
}

export const withLimits = (limits: Limits, settings: Settings): Limits => ({
  maxIterations: (settings.maxIterations ?? limits.maxIterations) + (settings.addIterations ?? 0),
  maxCostUsd: settings.maxCost ?? limits.maxCostUsd,
  maxRuntimeMs: settings.maxRuntime ?? limits.maxRuntimeMs,
  roundTimeoutMs: settings.roundTimeout ?? limits.roundTimeoutMs,
  idleTimeoutMs: settings.idleTimeout ?? limits.idleTimeoutMs,
  checkTimeoutMs: settings.checkTimeout ?? limits.checkTimeoutMs,
  outage: limits.outage,
});
