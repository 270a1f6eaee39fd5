/** Agent Skills: folders that hold a SKILL.md. */

import { existsSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { oneLine } from "../../core/format.js";
import { namesIn, orElse } from "../../host/files.js";
import { splitFrontMatter } from "../../host/front-matter.js";
import { homeDir, userHome } from "../../host/home.js";
import { checkoutTop, isWithin } from "../../host/path.js";
import { followLinks, readStart } from "./places.js";

export type Skill = { name: string; description: string; file: string; scope: "project" | "user" };

const LONGEST_SKILL_BYTES = 100_000;
const MOST_IN_A_FOLDER = 500;

const isName = (text: string) => /^[\p{L}\p{N}][\p{L}\p{N}_.-]{0,63}$/u.test(text);

/** Where skills are installed. */
export const ownSkillsDir = (env: NodeJS.ProcessEnv) => join(homeDir(env), "skills");

function parseSkill(file: string) {
  const text = readStart(file, LONGEST_SKILL_BYTES).trimStart();
  // Many published skills have a colon in an unquoted description, which is not YAML.
  const quoted = text.replace(/^(description: +)([^\s"'|>].*)/im, (_, key, value) => key + JSON.stringify(value));
  const { fields, body } = orElse(null, () => splitFrontMatter(text, file)) ?? splitFrontMatter(quoted, file);
  const field = (key: string) => {
    const value = Object.entries(fields ?? {}).find(([name]) => name.toLowerCase() === key)?.[1];
    return typeof value === "object" ? "" : String(value ?? "").trim();
  };
  return { name: field("name"), description: field("description"), body: body.trim() };
}

/** Throws an Error that says why the file is no skill. */
export function readSkill(file: string, scope: Skill["scope"]): Skill {
  const { name: given, description } = parseSkill(file);
  const name = isName(given) ? given : basename(dirname(file));
  if (!description) throw new Error(`${file} has no description in its front matter.`);
  if (!isName(name)) throw new Error(`${file} needs a name of letters, digits and hyphens.`);
  return { name, description: oneLine(description, 1024), file, scope };
}

export function skillFileIn(folder: string): string | null {
  const name = namesIn(folder).find((entry) => entry.toLowerCase() === "skill.md");
  return name ? join(folder, name) : null;
}

/** By name. Of two with one name, the project's wins. `warn` hears of each that cannot be used. */
export function listSkills(dir: string, env: NodeJS.ProcessEnv, warn?: (message: string) => void): Skill[] {
  const [root, home] = [checkoutTop(dir), userHome(env)];
  const under = (base: string, ...owners: string[]) => owners.map((owner) => join(base, owner, "skills"));
  const users = [ownSkillsDir(env), ...under(home, ".agents", ".ouro")];
  const projects = [dir, root].flatMap((base) => under(base, ".agents", ".autoloop", ".claude"));
  const skills = new Map<string, Skill>();
  for (const place of new Set([...projects, ...users].filter((folder) => existsSync(folder)))) {
    const scope = users.includes(place) ? "user" : "project";
    const names = namesIn(place).filter((name) => !name.startsWith("."));
    for (const name of names.slice(0, MOST_IN_A_FOLDER)) {
      const file = skillFileIn(join(place, name));
      if (!file) continue;
      try {
        if (
          scope === "project" &&
          ![file, dirname(file)].every((path) => isWithin(followLinks(root), followLinks(path)))
        )
          throw new Error(`${file} is a link that leaves the repository.`);
        const skill = readSkill(file, scope);
        if (!skills.has(skill.name)) skills.set(skill.name, skill);
      } catch (error) {
        warn?.(`A skill was left out: ${(error as Error).message}`);
      }
    }
  }
  return [...skills.values()].sort((a, b) => (a.name < b.name ? -1 : 1));
}

/** Turns `$name args` into the skill's text and the arguments. Any other text comes back as it is. */
export function expandSkill(text: string, skills: Skill[]): string {
  const [, name = "", args = ""] = /^\s*\$(\S+)(.*)$/s.exec(text) ?? [];
  const skill = skills.find((each) => each.name === name);
  if (!skill) return text;
  const { body } = parseSkill(skill.file);
  const heading = `Follow the skill "${name}". Its files are in ${dirname(skill.file)}.`;
  if (body.includes("$ARGUMENTS")) return `${heading}\n\n${body.replaceAll("$ARGUMENTS", () => args.trim())}`;
  return [heading, body, args.trim() && `Arguments: ${args.trim()}`].filter(Boolean).join("\n\n");
}
