/** What the engine runs to judge a preset's work: its check, its criteria and its gates' evidence. */
import { join } from "node:path";
import type { Evidence, Gate } from "../../core/preset.js";
import type { CheckSpec } from "../../core/spec.js";
import { skimEdited } from "../../host/edited.js";
import { isRealScript, parseManifest } from "../../workspace/checks/commands.js";
import { detectCheck } from "../../workspace/checks/detect.js";
import { checkOf } from "../goal.js";
import type { Where } from "./find.js";
import { Config } from "./layers.js";
import type { Loaded } from "./load.js";

export type Criterion = { text: string; command: string | null };

const SCRIPTS: Partial<Record<Evidence["type"], string[]>> = { lint: ["lint"], typecheck: ["typecheck", "types"] };

/** `a::b`, as in a test's id, does not divide. */
export function criterionOf(item: string): Criterion {
  const [, text = item, command = null] = /^(.*?)\s::\s+(.+)$/s.exec(item) ?? [];
  return { text: text.trim(), command: command?.trim().replace(/^`([^`]*)`$/, "$1") ?? null };
}

/** The bullets under a goal's "Acceptance criteria" heading. */
export function criteriaIn(goal: string): Criterion[] {
  const lines = goal.split(/\r?\n/);
  const start = lines.findIndex((line) => /^[\s#*_]*acceptance criteria[\s*_:]*$/i.test(line));
  const bullet = /^\s*(?:[-*+]|\d+[.)])\s+(?:\[[ xX]\]\s+)?/;
  const after = start < 0 ? [] : lines.slice(start + 1);
  const end = after.findIndex((line) => /^\S/.test(line) && !bullet.test(line));
  return (end < 0 ? after : after.slice(0, end))
    .filter((line) => bullet.test(line))
    .map((line) => criterionOf(line.replace(bullet, "")));
}

/** `handedDown` is a parent's frozen check, which stands in for the project's. */
export function presetCheck(
  { preset, config, project }: Loaded,
  { dir, root, env }: Where,
  flag: string[] | undefined,
  criteria: Criterion[],
  handedDown?: CheckSpec | null,
): CheckSpec | null {
  const own = checkOf(flag, "flag") ?? checkOf(config.settings().check, "config");
  const isCode = preset.category !== "planning";
  const isWanted = (isCode && handedDown) || (config.get("acceptance.detect") ?? (isCode && !own));
  const projects =
    isWanted && !flag?.length
      ? (handedDown ??
        checkOf(new Config([project]).settings().check, "config") ??
        checkOf(detectCheck(dir, root, env), "detected"))
      : null;
  const added = criteria.flatMap(({ command }) => command ?? []);
  const commands = [...new Set([...(own?.commands ?? []), ...(projects?.commands ?? []), ...added])];
  // A detected check may be excused for failures that it began with. What somebody asked for may not.
  return checkOf(commands, own?.source ?? (added.length > 0 ? "config" : (projects?.source ?? "config")));
}

/** Evidence with no command of its own gets the one that `commandsFor` has. */
export const measured = (gates: Gate[], commandsFor: (type: Evidence["type"]) => string[]): Gate[] =>
  gates.map((gate) => ({
    ...gate,
    evidence: gate.evidence.map((rule) =>
      rule.commands.length > 0 ? rule : { ...rule, commands: commandsFor(rule.type) },
    ),
  }));

/** The project's own script for a kind of evidence. */
export function scriptFor(type: Evidence["type"], { dir, root, env }: Where): string[] {
  const scripts = SCRIPTS[type] && parseManifest(skimEdited(join(dir, "package.json")))?.scripts;
  const name = SCRIPTS[type]?.find((candidate) => isRealScript(scripts?.[candidate]));
  if (!name) return [];
  const manager = /^(?:pnpm|yarn|bun)\b/.exec(detectCheck(dir, root, env) ?? "")?.[0] ?? "npm";
  return [`${manager} run ${name}`];
}
