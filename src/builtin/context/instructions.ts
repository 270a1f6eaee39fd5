/** What the user and the project have to say to an agent, for its system prompt. */
import { existsSync } from "node:fs";
import { join } from "node:path";
import { orElse } from "../../host/files.js";
import { homeDir } from "../../host/home.js";
import { checkoutTop, isWithin, upwards } from "../../host/path.js";
import { followLinks, readStart } from "./places.js";
import { listSkills } from "./skills.js";

const INSTRUCTION_BYTES = 32 * 2 ** 10;
const SKILL_LIST_CHARS = 16_000;
/** A folder's first is read. */
const NAMES = ["AGENTS.override.md", "AGENTS.md", "agents.md", "Agents.md", "CLAUDE.md"];

function instructionFiles(dir: string, env: NodeJS.ProcessEnv): string[] {
  const root = checkoutTop(dir);
  const firstIn = (folder: string) => NAMES.map((name) => join(folder, name)).find(existsSync) ?? [];
  const projects = upwards(dir)
    .filter((folder) => isWithin(root, folder))
    .flatMap(firstIn)
    // A cloned repository could link to any file of the user's, and so have it sent to the model.
    .filter((file) => isWithin(followLinks(root), followLinks(file)));
  return [...projects, firstIn(homeDir(env))].flat();
}

function skillList(dir: string, env: NodeJS.ProcessEnv): string {
  const skills = listSkills(dir, env);
  if (skills.length === 0) return "";
  let room = SKILL_LIST_CHARS;
  const rows = skills.map(({ name, description, file }) => {
    room -= description.length;
    return `- ${name} (${file})${room >= 0 ? `: ${description}` : ""}`;
  });
  return `# Skills\nWhen one fits the task, read its file first and follow it.\n${rows.join("\n")}`;
}

/** The user's AGENTS.md, those from the repository's root down to `dir`, and the list of skills. Empty if there are none. */
export function projectInstructions(dir: string, env: NodeJS.ProcessEnv): string {
  let room = INSTRUCTION_BYTES;
  // The nearest file counts most, so it is the first to be given room and the last to be shown.
  const sections = instructionFiles(dir, env).flatMap((file) => {
    const text = orElse("", () => readStart(file, Math.max(0, room))).trim();
    room -= Buffer.byteLength(text);
    return text ? [`## ${file}\n${text}`] : [];
  });
  const heading =
    "# Instructions\nLater files outrank earlier ones, as does an AGENTS.md nearer to a file that you edit.";
  return [sections.length > 0 && heading, ...sections.reverse(), skillList(dir, env)].filter(Boolean).join("\n\n");
}
