/** A scratch project with a preset of its own. */
import { BUGGY, flat } from "./project.js";

export const role = (id: string, emits: string[], more = "") =>
  `[[role]]\nid = "${id}"\nemits = ${JSON.stringify(emits)}\nprompt = """You are the ${id}.\nThe ${id}'s second line."""\n${more}\n`;

export const handoffs = (routes: Record<string, string | string[]>) =>
  `[handoff]\n${Object.entries(routes)
    .map(([topic, to]) => `${JSON.stringify(topic)} = ${JSON.stringify(to)}`)
    .join("\n")}\n`;

export const emit = (topic: string, payload = "") => `autoloop emit ${topic} '${payload}'; say ${topic}`;

/** `config` lines replace the defaults of the same key. `roles` script the agent, by role. */
export function withPreset(create, { config = "", topology = "", harness = "", files = BUGGY, ...setup }) {
  const defaults = ["event_loop.max_iterations = 20", "review.enabled = false"].filter(
    (line) => !config.includes(line.split(" ")[0]),
  );
  const project = create({
    ...setup,
    files: {
      ...files,
      "presets/mine/autoloops.toml": [...defaults, config].join("\n"),
      "presets/mine/harness.md": harness,
      ...(topology && { "presets/mine/topology.toml": topology }),
    },
  });
  const launch = (...flags: string[]) => project.start(project.runArgs("mine", "Fix the add function", ...flags));
  return { ...project, launch, run: (...flags: string[]) => flat(launch(...flags).done) };
}
