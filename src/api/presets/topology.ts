/** A preset's roles and routes, as its files have them now. */
import { join } from "node:path";
import { presetOf, type Role } from "../../core/spec.js";
import { matches, START } from "../../core/topics.js";
import { AutoloopError, badInput } from "../../host/errors.js";
import { isFile, namesIn } from "../../host/files.js";
import { loadRun } from "../../journal/log.js";
import { findPreset, type PresetRef, requirePreset, type Where } from "../../workflows/preset/find.js";
import { inspectPreset } from "../../workflows/preset/inspect.js";
import { placeOf } from "../drive/options.js";
import { type RunChoice, withRun } from "../runs/scope.js";
import { whereOf } from "./where.js";

export { located } from "../../workflows/preset/toml.js";

export type PresetChoice = RunChoice & {
  /** A name or a path. Default: the folder's own topology, or else the run's preset with its profiles. */
  preset?: string;
  profiles?: string[];
  noDefaultProfiles?: boolean;
};

export type Topology = ReturnType<typeof inspectPreset>;

export async function topology(choice: PresetChoice = {}): Promise<Topology> {
  const where = await whereOf(placeOf(choice));
  const named = choice.preset === undefined ? null : requirePreset(choice.preset, where, "run");
  const ref = named ?? (choice.runId === undefined ? ownTopology(where.dir, where) : null);
  if (ref) return inspectPreset(ref, where, choice);
  const ran = await presetOfRun(choice);
  if (!ran)
    throw badInput(
      "no_preset",
      "No preset is named, and the run had none.",
      "Name one, as in: autoloop inspect topology autocode",
    );
  const file = join(ran.dir, `${ran.name}.toml`);
  const profiles = [...ran.profiles, ...(choice.profiles ?? [])];
  return inspectPreset(requirePreset(isFile(file) ? file : ran.dir, where, "run"), where, {
    profiles,
    noDefaultProfiles: true,
  });
}

const presetOfRun = (choice: RunChoice) =>
  withRun(choice, async ({ database }, runId) => presetOf((await loadRun(database, runId)).state.spec)).catch(
    (error) => (error instanceof AutoloopError && error.code === "no_runs" ? null : Promise.reject(error)),
  );

/** An autoloops.toml alone is taken for a project's settings. */
const ownTopology = (dir: string, where: Where) =>
  isFile(join(dir, "topology.toml")) ? findPreset(dir, where, "run") : null;

/** By path, so that one with a bundled preset's name is among them. */
export function projectPresets(where: Where): PresetRef[] {
  return [...new Set([where.root, where.dir])].flatMap((dir) => {
    const shelved = namesIn(join(dir, "presets")).map((name) => findPreset(join(dir, "presets", name), where, "run"));
    return [ownTopology(dir, where), ...shelved].filter((ref) => ref !== null);
  });
}

/** Where each event leads. One with no handoff opens up every role, which is shown as `*`. */
export function edgesOf({
  roles,
  handoff,
  gates,
  stages,
  completion,
}: Pick<Topology, "roles" | "handoff" | "gates" | "stages" | "completion">): [
  from: string,
  event: string,
  to: string,
][] {
  const targets = (topic: string) => {
    const stage = stages.find(({ trigger }) => trigger === topic);
    const routed = Object.entries(handoff).flatMap(([on, to]) => (on === topic || matches(on, topic) ? to : []));
    const ends = topic === completion ? ["done"] : [];
    return stage ? [stage.id] : routed.length + ends.length > 0 ? [...new Set([...ends, ...routed])] : ["*"];
  };
  const sources: Pick<Role, "id" | "emits">[] = [
    { id: "start", emits: [START] },
    ...roles,
    ...gates.map(({ event, blocked, failed }) => ({ id: `gate ${event}`, emits: [...new Set([blocked, failed])] })),
    ...stages.map(({ id, onPass, onFail }) => ({ id, emits: [onPass, onFail] })),
  ];
  const isSaid = (on: string) =>
    sources.some(({ emits }) => emits.some((name) => matches(on, name) || matches(name, on)));
  const engine = { id: "engine", emits: Object.keys(handoff).filter((on) => !isSaid(on)) };
  return [...sources, engine].flatMap(({ id, emits }) =>
    emits.flatMap((topic) => targets(topic).map((to): [string, string, string] => [id, topic, to])),
  );
}
