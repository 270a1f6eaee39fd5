/** A preset as the spec of a run. */
import { existsSync } from "node:fs";
import { join, resolve } from "node:path";
import { DEFAULT_LIMITS } from "../../core/limits.js";
import type { Preset, Step } from "../../core/preset.js";
import type { AgentSpec, CheckSpec, Limits, Loop, Role, RunSpec } from "../../core/spec.js";
import { isFile } from "../../host/files.js";
import { layered, trustedLineup } from "../config.js";
import { defaultsFor, specOf } from "../goal.js";
import { withLineup } from "../lineup.js";
import { GOAL_LOOP } from "../roles.js";
import type { Settings } from "../values.js";
import { requireGoal } from "../values.js";
import { castAgents, type Inherited } from "./backend.js";
import { type Criterion, criteriaIn, criterionOf, measured, presetCheck, scriptFor } from "./checks.js";
import type { PresetRef, Where } from "./find.js";
import { backendOnly, Config } from "./layers.js";
import { type Loaded, type LoadOptions, loadPreset } from "./load.js";
import { joined } from "./texts.js";
import { configText, errorAt, located, type Warning } from "./toml.js";
import { allTrusted } from "./trust.js";

export type PresetRequest = Where & LoadOptions & { asked: Settings; warn(message: string): void };

/** What a child run takes from its parent. A plan's item `hasOwnCheck`, and gets none from the preset. */
type Parent = Inherited & { check: CheckSpec | null; hasOwnCheck?: boolean };

/** Everything that can be wrong with the preset is found here, before anything is spent. */
export function presetSpec(ref: PresetRef, goal: string | null, request: PresetRequest) {
  const { metric, better } = request.asked;
  const set = {
    ...request.set,
    ...(metric && { "progress.metric_cmd": metric }),
    ...(better && { "progress.keep": better }),
  };
  const loaded = loadPreset(ref, request, { ...request, set });
  const { spec, settings } = compile(loaded, goal, request);
  const warnings: Warning[] = [];
  const filed = new Config([
    trustedLineup(allTrusted(backendOnly(loaded.config.entries), request, []), request, warnings),
  ]).settings();
  for (const warning of warnings) request.warn(located(warning));
  return { spec: withLineup(spec, layered(filed, request.asked), request.env), settings };
}

export function compile(
  loaded: Loaded,
  given: string | null,
  request: PresetRequest,
  parent?: Parent,
): { spec: RunSpec; settings: Settings } {
  const { config, topology } = loaded;
  const { asked, warn } = request;
  const goal = requireGoal(given ?? objectiveOf(loaded, request));
  const criteria = [
    ...(config.get("acceptance.criteria") ?? []).map(criterionOf),
    // The reviewer reads the goal's other criteria in the goal.
    ...criteriaIn(goal).filter(({ command }) => command),
  ];
  const check = parent?.hasOwnCheck ? null : presetCheck(loaded, request, asked.check, criteria, parent?.check);

  const { agent, agentUnder } = castAgents(loaded, request, parent);
  const cast = ({ timeoutMs, ...role }: Role, own: AgentSpec | undefined): Role => ({
    ...role,
    ...(timeoutMs && { timeoutMs: Math.min(timeoutMs, asked.roundTimeout ?? timeoutMs) }),
    ...(own && { agent: own }),
  });
  const roles = loaded.preset.roles.map((role) => {
    const written = topology.written.get(role.id) ?? {};
    return cast(role, agentUnder("backend_", written, written.disallowed_tools));
  });
  const reviewing = agentUnder("review.", config.entries);
  const { checkup, gates } = loaded.preset;
  const preset: Preset = {
    ...{ ...loaded.preset, roles, checkup: checkup && { ...checkup, role: cast(checkup.role, reviewing) } },
    gates: measured(gates, (type) => (type === "test" ? (check?.commands ?? []) : scriptFor(type, request))),
  };
  const workflow: Loop = { ...GOAL_LOOP, preset, reviewer: cast(reviewerOf(loaded, criteria), reviewing) };

  const settings = settingsOf(loaded, criteria);
  const agents = [agent, reviewing ?? agent, ...roles.map((role) => role.agent ?? agent)];
  const spec = specOf(
    { goal, workflow, agent, check },
    asked,
    settings,
    request,
    defaultsFor(agents, limitsOf(config)),
  );
  const chars = (most: number) => (most > 0 ? most : null);
  const recall = {
    memoryChars: chars(config.get("memory.prompt_budget_chars")),
    tasksChars: chars(config.get("tasks.prompt_budget_chars")),
    memoryFile: config.get("core.memory_file"),
  };
  for (const message of summarized(loaded.warnings)) warn(message);
  return { spec: { ...spec, hooks: [...loaded.hooks, ...spec.hooks], recall }, settings: { ...settings, ...asked } };
}

export const stepOf = ({ workflow, agent, check, protect, review, limits, hooks, recall }: RunSpec): Step => ({
  ...{ workflow, agent, check, protect, review, limits, hooks, recall },
});

/** What is said of many lines of one file is said once. */
function summarized(warnings: Warning[]): string[] {
  return [...Map.groupBy(warnings, ({ file, message }) => `${file} ${message}`).values()].flatMap((same) => {
    const others = [...new Set(same.map(({ line }) => line))].slice(1);
    return same
      .slice(0, 1)
      .map((first) => located(first) + (others.length > 0 ? ` (Also on line ${others.join(", ")}.)` : ""));
  });
}

function objectiveOf({ config, ref, preset }: Loaded, { root }: Where): string {
  const [prompt, named] = [config.get("event_loop.prompt"), config.entries["event_loop.prompt_file"]];
  if (prompt) return prompt;
  if (named?.value) {
    const files = named.value.map((name) => resolve(ref.dir, name));
    const missing = files.find((file) => !isFile(file));
    if (!missing) return joined(files.map(configText));
    throw errorAt(named, `${named.key} names ${missing}, and there is no such file.`, "Create it, or give a goal.");
  }
  const file = join(root, "PROMPT.md");
  const written = isFile(file) && !existsSync(join(root, ".autoloop", "plan.md")) && configText(file).trim();
  return written || `Do the work that your instructions describe, then emit ${preset.completion.event}.`;
}

function reviewerOf({ reviewPrompt }: Loaded, criteria: Criterion[]): Role {
  const { reviewer } = GOAL_LOOP;
  const listed = criteria.map(({ text }) => `- ${text}`).join("\n");
  const additions = [reviewPrompt, listed && `The work must also meet each of these criteria:\n${listed}`];
  // How to answer stays last.
  const [job, ...howToAnswer] = reviewer.instructions.split(/\n\n(?=End your message)/);
  return { ...reviewer, instructions: joined([job, ...additions, ...howToAnswer]) };
}

/** The preset's settings, over the few of the project's that outlast a change of workflow. */
function settingsOf({ config, project, preset, reviewPrompt }: Loaded, criteria: Criterion[]): Settings {
  const { maxCost, checkTimeout, setup, protect = [] } = new Config([project]).settings();
  const own = config.settings();
  // Only a reviewer can judge a criterion that has no command.
  const needsJudge = criteria.some(({ command }) => command === null);
  const review = needsJudge ? "each" : preset.category === "planning" && !reviewPrompt ? "off" : "auto";
  return { maxCost, checkTimeout, setup, review, ...own, protect: [...new Set([...protect, ...(own.protect ?? [])])] };
}

function limitsOf(config: Config): Limits {
  const timeout = config.entries["backend.timeout_ms"];
  const isUntimed = timeout !== undefined && timeout.value === undefined;
  return {
    ...DEFAULT_LIMITS,
    maxIterations: config.get("event_loop.max_iterations"),
    roundTimeoutMs: config.get(isUntimed ? "event_loop.max_runtime" : "backend.timeout_ms"),
    outage: {
      tries: config.get("event_loop.transient_max_pauses") + 1,
      firstPauseMs: config.get("event_loop.transient_pause"),
      longestPauseMs: config.get("event_loop.transient_backoff_cap"),
    },
  };
}
