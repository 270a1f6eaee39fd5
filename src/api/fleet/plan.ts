/** Whether a plan's items go to workers, and what that changes about the plan. */
import { FLEET_AGENTS, SHELL } from "../../agents/resolve.js";
import type { RunSpec } from "../../core/spec.js";
import { importMemory } from "../../engine/memory/import.js";
import { ableWorkers, type Worker } from "../../fleet/roster.js";
import type { Journal } from "../../journal/journal.js";
import { agentsNeededBy } from "../../workflows/relocate.js";
import { Remote } from "../../workspace/remote.js";
import type { Repository } from "../../workspace/repository.js";
import type { Place } from "../drive/options.js";

const workersWith = (journal: Journal, project: string | null) => ableWorkers(journal, { project, agents: [] });

/** A shell command is still looked for here, so that a mistyped agent is caught. */
function allowAgents({ env }: Place, agents: string[]): void {
  env[FLEET_AGENTS] = [...new Set(agents)].filter((name) => name !== SHELL).join(",");
}

/** The workers that have this project. Their agents then need not be installed here. */
export async function fleetFor(
  journal: Journal,
  main: Repository,
  place: Place,
  warn: (message: string) => void,
): Promise<Worker[]> {
  const remote = await Remote.of(main);
  const workers = remote ? await workersWith(journal, remote.project) : [];
  if (!remote || workers.length === 0) {
    const why = remote ? `none of them has a clone of ${remote.project}` : "this repository has no remote named origin";
    if ((await workersWith(journal, null)).length > 0) warn(`Workers are up, but ${why}, so the items run here.`);
    return [];
  }
  await remote.probe();
  allowAgents(
    place,
    workers.flatMap(({ agents }) => agents),
  );
  return workers;
}

/** For a plan that is resumed, whose workers may all be away for now. */
export async function countOnFleet(journal: Journal, spec: RunSpec, place: Place): Promise<void> {
  const workers = await workersWith(journal, spec.site?.project ?? null);
  allowAgents(place, [...agentsNeededBy(spec), ...workers.flatMap(({ agents }) => agents)]);
}

/** A worker's login may be metered whatever this machine's is, so there is always a cap. Only the user's own binds estimates. */
export function cappedForFleet(spec: RunSpec, defaultUsd: number | null, isUsersCap: boolean): RunSpec {
  const lineup = { fallbacks: [], escalation: [], reviewer: null, ...spec.lineup, sparesEstimates: !isUsersCap };
  return { ...spec, lineup, limits: { ...spec.limits, maxCostUsd: spec.limits.maxCostUsd ?? defaultUsd } };
}

/** No round is played in this checkout, so none would take in its memory file. */
export const shareMemory = ({ database }: Journal, { checkout, recall }: RunSpec, warn: (message: string) => void) =>
  importMemory(database, checkout, recall.memoryFile, warn);
