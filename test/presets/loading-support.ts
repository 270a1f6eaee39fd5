/** Loads presets in this process, from scratch projects. */
import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { presetOf } from "../../src/core/spec.js";
import { requirePreset } from "../../src/workflows/preset/find.js";
import { presetSpec } from "../../src/workflows/preset/spec.js";

export { findPreset, listPresets, requirePreset } from "../../src/workflows/preset/find.js";
export { inspectPreset } from "../../src/workflows/preset/inspect.js";
export { checkSetting, presetConfig } from "../../src/workflows/preset/layers.js";
export { spawnedSteps } from "../../src/workflows/preset/spawned.js";

export const whereOf = ({ dir, env }) => ({ dir, root: dir, env });

/** Puts the scripted agent on PATH under these names. */
export function install(project, ...names: string[]) {
  for (const name of names) symlinkSync(project.agent, join(project.lab, "bin", name));
  return project;
}

export function load(project, name = "mine", { goal = "Do it" as string | null, ...request } = {}) {
  const [where, warnings] = [whereOf(project), [] as string[]];
  const warn = (message: string) => warnings.push(message.replaceAll(`${project.dir}/`, ""));
  const { spec, settings } = presetSpec(requirePreset(name, where, "run"), goal, {
    ...where,
    asked: {},
    warn,
    ...request,
  });
  return { spec, settings, warnings, preset: presetOf(spec) };
}

/** The message and next step of what `attempt` throws. */
export function refusal(attempt: () => unknown): string {
  try {
    attempt();
  } catch (error) {
    if (error.name !== "AutoloopError") throw error;
    return `${error.message} ${error.next}`;
  }
  throw new Error("nothing was refused");
}

/** The user's config folder, from a project. */
export const USER = "../home/.config/autoloop";

export const PAIR = `[[role]]
id = "builder"
emits = ["work.done"]
prompt = "Build."
[[role]]
id = "critic"
emits = ["task.complete"]
prompt = "Judge."
[handoff]
"loop.start" = ["builder"]
"work.done" = ["critic"]
`;

export const presetFiles = (config = "", topology = PAIR, name = "mine") => ({
  [`presets/${name}/autoloops.toml`]: config,
  [`presets/${name}/topology.toml`]: topology,
});

/** A project with the preset `mine`, and a stand-in for Claude as its default agent. */
export const withPreset = (create, config?: string, topology?: string, files = {}, setup = {}) =>
  install(create({ files: { ...presetFiles(config, topology), ...files }, git: "none", ...setup }), "claude");
