import { cpSync, existsSync, lstatSync, mkdtempSync, renameSync, rmSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { listSome, oneLine } from "../../core/format.js";
import { badInput } from "../../host/errors.js";
import { namesIn } from "../../host/files.js";
import { privateDir } from "../../host/home.js";
import { isWithin } from "../../host/path.js";
import { didYouMean } from "../../host/suggest.js";
import { Supervisor } from "../../host/supervisor.js";
import { followLinks, typedPath } from "./places.js";
import { listSkills, ownSkillsDir, readSkill, type Skill, skillFileIn } from "./skills.js";

const CLONE_MS = 120_000;
const KEPT_CHARS = 2_000;
const GIT_URL = /^(?:(?:https?|ssh|git|file):\/\/|\w[\w.-]*@[\w.-]+:)/;

const refused = (message: string, next: string) => badInput("bad_skill", message, next);

async function cloned(source: string, scratch: string, env: NodeJS.ProcessEnv, signal: AbortSignal): Promise<string> {
  const [url = "", subfolder = ""] = source.split("#", 2);
  // A skill that gives no name takes its folder's.
  const clone = join(scratch, "clone", basename(url, ".git").replace(/^\.+/, ""));
  // Supervised, so that git and its helpers have stopped writing by the time that `scratch` is removed.
  const supervisor = new Supervisor(crypto.randomUUID());
  let said = "";
  const { code, cutoff } = await supervisor
    .run({
      argv: ["git", "clone", "--quiet", "--depth=1", "--", url, clone],
      dir: scratch,
      env: { ...env, GIT_TERMINAL_PROMPT: "0" },
      stdin: null,
      timeoutMs: CLONE_MS,
      signal,
      onOutput: (_, chunk) => {
        said = (said + chunk).slice(0, KEPT_CHARS);
      },
    })
    .finally(() => supervisor.close());
  if (signal.aborted) throw refused("Stopped.", "Nothing was installed.");
  if (code !== 0) throw refused(`It could not be cloned: ${oneLine(cutoff ?? said, 300)}`, "Check the URL.");
  const folder = followLinks(join(clone, subfolder));
  if (!isWithin(followLinks(clone), folder))
    throw refused(`#${subfolder} leaves the repository.`, "Name a folder in it.");
  return folder;
}

function skillIn(folder: string, source: string): Skill {
  const file = skillFileIn(folder);
  if (!file || !lstatSync(file).isFile()) {
    const below = ["", "skills"].flatMap((parent) => namesIn(join(folder, parent)).map((name) => join(parent, name)));
    const found = listSome(below.filter((path) => skillFileIn(join(folder, path))));
    const next = `Name the skill's own folder, in a git URL after a #${found && `: there are ${found}`}.`;
    throw refused(`${source} holds no SKILL.md.`, next);
  }
  try {
    return readSkill(file, "user");
  } catch (error) {
    throw refused((error as Error).message.replace(folder, source), "Put that right.");
  }
}

/** From a folder, or a git URL with an optional `#subfolder`. Links are left out, as they could lead to any file. */
export async function installSkill(
  source: string,
  dir: string,
  env: NodeJS.ProcessEnv,
  signal: AbortSignal = new AbortController().signal,
): Promise<Skill> {
  const skills = privateDir(ownSkillsDir(env));
  const scratch = mkdtempSync(join(skills, ".install-"));
  try {
    const local = () => followLinks(typedPath(source, dir, env)).replace(/\/SKILL\.md$/i, "");
    const folder = GIT_URL.test(source) ? await cloned(source, scratch, env, signal) : local();
    const skill = skillIn(folder, source);
    const [copy, target] = [join(scratch, "copy"), join(skills, skill.name)];
    if (existsSync(target)) throw refused(`A skill named ${skill.name} is installed already.`, "Remove it first.");
    const filter = (path: string) => basename(path) !== ".git" && !lstatSync(path).isSymbolicLink();
    cpSync(folder, copy, { recursive: true, filter });
    renameSync(copy, target);
    return { ...skill, file: join(target, basename(skill.file)) };
  } finally {
    rmSync(scratch, { recursive: true, force: true });
  }
}

/** Only from where `installSkill` puts them. */
export function removeSkill(name: string, dir: string, env: NodeJS.ProcessEnv): void {
  const skills = listSkills(dir, env);
  const folder = skills.filter((skill) => skill.name === name).map(({ file }) => dirname(file))[0];
  const names = skills.map((skill) => skill.name);
  if (!folder) throw refused(`No skill is named ${name}.`, didYouMean(name, names, "List them with /skills."));
  if (dirname(folder) !== ownSkillsDir(env))
    throw refused(`${name} was not installed by autoloop.`, `Delete ${folder} yourself.`);
  rmSync(folder, { recursive: true });
}
