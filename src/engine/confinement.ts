/** The sandbox around a run's agents, and around the commands that run their code. */

import { existsSync, linkSync, rmSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { confinesItself } from "../agents/sandbox.js";
import { adapterOf, adapters } from "../agents/table.js";
import type { AgentSpec, RunSpec } from "../core/spec.js";
import { orElse, readEnd } from "../host/files.js";
import { callFile, privateDir, runDir } from "../host/home.js";
import { isWithin } from "../host/path.js";
import { sandboxFor } from "../host/sandbox/confine.js";
import { refusalIn } from "../host/sandbox/refusals.js";
import { type Confine, unconfined } from "../host/supervisor.js";
import type { Run } from "./run.js";

const SEARCHED_BYTES = 2 ** 18;

/** `on` holds for every role, even one whose command was read without it. */
function systemAround(agent: AgentSpec, { agent: main }: RunSpec) {
  const confinement = agent.confinement ?? (main.confinement?.mode === "on" ? main.confinement : null);
  return confinesItself(agent) ? null : confinement?.system;
}

/** Of our home an agent sees its run's folder and those of its run's parents, and writes only its outbox and notes. */
export function confinerOf(run: Run, agent: AgentSpec): Confine {
  const { home, id, store, env } = run;
  const { root, job } = run.state.spec;
  const system = systemAround(agent, run.state.spec);
  if (!system) return unconfined;
  const lineage = id.split(".").map((_, at, parts) => runDir(home, parts.slice(0, at + 1).join(".")));
  const hubFolder = env.AGENT_AUTOLOOP_HOME ?? home;
  return sandboxFor(system, {
    ...{ root, env, state: statePathsOf(agent, env) },
    readable: [
      ...lineage,
      // By these notes a command knows that it is in a round, even with its variables gone.
      privateDir(join(home, "agents")),
      ...(job ? [job.contextFile, join(hubFolder, "plugins")] : []),
      // A rule's script may be kept beside the rules.
      ...[agent.command, ...agent.args].filter((word) => isWithin(hubFolder, word)),
    ],
    writable: [
      privateDir(join(store, "outbox")),
      ...(run.parts.workspace ? [] : [run.notes()]),
      ...(job ? [dirname(job.contextFile)] : []),
    ],
  });
}

/** A shell command gets the state of each CLI that it names. */
function statePathsOf({ name, command, args }: AgentSpec, env: NodeJS.ProcessEnv): string[] {
  const words = [command, ...args].join(" ").split(/\W+/);
  const own = adapterOf(name).statePaths?.(env);
  if (!own)
    return Object.keys(adapters).flatMap((row) => (words.includes(row) && adapterOf(row).statePaths?.(env)) || []);
  // That row lists the folders of many programs, and those of the others must not be made.
  const isNamed = (path: string) => words.includes(/\w+/.exec(basename(path))?.[0] ?? "");
  return name === "acp" ? own.filter((path) => existsSync(path) || isNamed(path)) : own;
}

const systemOf = ({ agent, lineup }: RunSpec) =>
  [agent, ...(lineup?.fallbacks ?? [])].map(({ confinement }) => confinement?.system).find(Boolean);

/** For a check, a metric or a set-up command in the working tree at `root`. */
export function commandConfiner(spec: RunSpec, root: string, env: NodeJS.ProcessEnv): Confine | undefined {
  const system = systemOf(spec);
  if (!system) return undefined;
  // A scratch copy has links to the workspace's dependencies, and is given the workspace's notes.
  const isCopy = !existsSync(join(root, ".git"));
  return sandboxFor(system, isCopy ? { root: spec.root, writable: [root], env } : { root, env });
}

/** Runs share one copy of the project's memory, in the folder of whichever came first. A link brings it into sight. */
export function memoryInSight({ state, store }: Run, file: string): string {
  if (!systemOf(state.spec) || dirname(file) === store || !existsSync(file)) return file;
  const link = join(store, "shared-memory.jsonl");
  rmSync(link, { force: true });
  linkSync(file, link);
  return link;
}

type Taken = { call: number; agent: AgentSpec };

const told = new WeakMap<Run, { taken?: Taken; refusal: string | null }>();

/** Notes the call that is about to be made, if any, and warns of a write that the one before was refused. */
export function watchForRefusals(run: Run, next?: Taken): void {
  const last = told.get(run);
  const refusal = last?.taken ? refusalOfCall(run, run.state.spec, last.taken) : null;
  if (refusal && refusal !== last?.refusal) run.warn(refusal);
  told.set(run, { taken: next, refusal: refusal ?? last?.refusal ?? null });
}

/** An agent that confines itself reports its own refusals. */
export function refusalOfCall(
  { home, id, env }: Pick<Run, "home" | "id" | "env">,
  spec: RunSpec,
  { call, agent }: Taken,
) {
  if (!systemAround(agent, spec)) return null;
  return refusalIn(
    (["stdout", "stderr"] as const).map((kind) => endOf(callFile(home, id, call, kind))).join("\n"),
    env,
  );
}

const endOf = (file: string) => orElse("", () => readEnd(file, SEARCHED_BYTES).text);
