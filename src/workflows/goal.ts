import { isAbsolute, relative, resolve } from "node:path";
import { resolveAgent } from "../agents/resolve.js";
import { isSubscription } from "../core/failover.js";
import { DEFAULT_LIMITS } from "../core/limits.js";
import { type AgentSpec, type CheckSpec, DEFAULT_RECALL, type Hook, type Limits, type RunSpec } from "../core/spec.js";
import { badInput } from "../host/errors.js";
import { isWithin } from "../host/path.js";
import { detectCheck } from "../workspace/checks/detect.js";
import { layered } from "./config.js";
import { withLineup } from "./lineup.js";
import type { Where } from "./preset/find.js";
import { GOAL_LOOP } from "./roles.js";
import type { Settings } from "./values.js";

/** A goal is a loop with a builder and a reviewer. What was asked for wins over the project's config. */
export function goalSpec(
  goal: string,
  asked: Settings,
  config: Settings,
  where: Where,
  limits = DEFAULT_LIMITS,
): RunSpec {
  const settings = layered(config, asked);
  const agent = resolveAgent(settings, where.dir, where.env);
  const check =
    checkOf(asked.check, "flag") ??
    checkOf(config.check, "config") ??
    checkOf(detectCheck(where.dir, where.root, where.env), "detected");
  const spec = specOf({ goal, workflow: GOAL_LOOP, agent, check }, asked, config, where, defaultsFor([agent], limits));
  return withLineup(spec, settings, where.env, limits.maxCostUsd);
}

/** Dollars are only estimates when every agent runs on a subscription. */
export const defaultsFor = (agents: AgentSpec[], limits: Limits): Limits =>
  agents.every(isSubscription) ? { ...limits, maxCostUsd: null } : limits;

/** Fills in what settings alone decide. */
export function specOf(
  decided: Pick<RunSpec, "goal" | "workflow" | "agent" | "check">,
  asked: Settings,
  config: Settings,
  { dir, root }: Where,
  defaults: Limits,
): RunSpec {
  const settings = layered(config, asked);
  const { notify, notifyOn = ["completed", "failed", "stopped"], notifyTimeout = 10_000 } = settings;
  return {
    ...decided,
    dir,
    root,
    checkout: root,
    worktree: null,
    landing: null,
    item: null,
    part: null,
    protect: [...(config.protect ?? []), ...(asked.protect ?? [])].map((glob) => requireInside(glob, dir, root)),
    review: settings.review ?? "auto",
    limits: withLimits(defaults, settings),
    gitBranch: settings.gitBranch ?? null,
    notify: notify ? { command: notify, on: notifyOn, timeoutMs: notifyTimeout } : null,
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
  if (isWithin(root, resolve(dir, glob))) return isAbsolute(glob) ? `./${relative(dir, glob)}` : glob;
  throw badInput("bad_value", `--protect ${glob} is outside ${root}.`, "Name paths in the project.");
}

export function checkOf(given: string[] | string | null | undefined, source: CheckSpec["source"]): CheckSpec | null {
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
