/** A preset's prompts: their files, placeholders and profile fragments. */
import { existsSync } from "node:fs";
import { join, resolve } from "node:path";
import { badInput } from "../../host/errors.js";
import { isFile, namesIn } from "../../host/files.js";
import { didYouMean } from "../../host/suggest.js";
import { configHome, type PresetRef, userConfigDir, type Where } from "./find.js";
import { configText, type Entry, errorAt, type Spot, type Warning, warningAt } from "./toml.js";

const PLACEHOLDERS = ["STATE_DIR", "TOOL_PATH", "PRESET_DIR"];

export type Fragment = { profile: string; role: string; file: string; text: string };

type Written = Entry<string | string[] | undefined> | undefined;

export const joined = (texts: (string | undefined | false)[]) => texts.filter(Boolean).join("\n\n");

/** Where a match is: on its own line of a prompt file, or at the key that holds it. */
const spotIn = (file: string, text: string, index: number) => ({
  path: "",
  source: { label: "", file, lineOf: () => text.slice(0, index).split("\n").length },
});

function requireKnownPlaceholders(text: string, spotOf: (index: number) => Spot): void {
  for (const { 0: found, 1: name = "", index } of text.matchAll(/\{\{([A-Z][A-Z0-9_]*)\}\}/g)) {
    if (PLACEHOLDERS.includes(name)) continue;
    const next = `Use ${PLACEHOLDERS.map((known) => `{{${known}}}`).join(", ")}, or remove the braces.`;
    throw errorAt(spotOf(index), `${found} is not a placeholder.`, next, "unknown_placeholder");
  }
}

/** For a command or other value in which placeholders are filled. */
export function checkPlaceholders(entry: Written): void {
  if (entry?.value) requireKnownPlaceholders([entry.value].flat().join("\n"), () => entry);
}

/** Reads one preset's prompts, and keeps the names of the files that it has read. */
export class Texts {
  readonly files: string[] = [];
  readonly #ref: PresetRef;
  readonly #warnings: Warning[];

  constructor(ref: PresetRef, warnings: Warning[]) {
    this.#ref = ref;
    this.#warnings = warnings;
  }

  inline(entry: Written): string {
    return entry?.value ? this.#checked(joined([entry.value].flat()), () => entry) : "";
  }

  /** With no entry, the `usual` files are read if a folder preset has them. */
  named(entry: Written, usual: string[] = []): string {
    const { dir, isSingleFile } = this.#ref;
    const names = entry?.value ? [entry.value].flat() : isSingleFile ? [] : usual;
    return joined(
      names.map((name) => {
        const file = resolve(dir, name);
        if (isFile(file)) return this.#read(file);
        const message = `${entry?.key} names ${name}, and there is no such file. Create it, or correct the name.`;
        if (entry?.value) this.#warnings.push(warningAt(entry, "missing-prompt-file", message));
        return "";
      }),
    );
  }

  /** What a profile, such as `repo:strict`, adds to these roles. */
  fragments(profile: string, roles: string[], where: Where): Fragment[] {
    const folder = join(profileFolder(profile, where), this.#ref.name);
    const warn = (kind: string, file: string, message: string) =>
      this.#warnings.push({ kind, message, file, line: null });
    if (!existsSync(folder))
      warn("profile-without-preset", folder, `There is no such folder, so ${profile} adds nothing to this preset.`);
    return namesIn(folder).flatMap((name) => {
      const [role, file] = [name.replace(/\.md$/i, ""), join(folder, name)];
      if (role === name || !isFile(file)) return [];
      if (roles.includes(role)) return [{ profile, role, file, text: this.#read(file) }];
      const hint = didYouMean(role, roles, "Name it after a role's id.");
      warn("profile-unknown-role", file, `${this.#ref.name} has no role "${role}", so this is not used. ${hint}`);
      return [];
    });
  }

  #read(file: string): string {
    const text = configText(file);
    this.files.push(file);
    return this.#checked(text, (index) => spotIn(file, text, index));
  }

  #checked(text: string, spotOf: (index: number) => Spot): string {
    requireKnownPlaceholders(text, spotOf);
    const literal = text.search(/(?<![\w.])\.autoloop\//);
    const message = "A path under .autoloop is written out here, and each run has its own folder. Use {{STATE_DIR}}.";
    if (literal >= 0) this.#warnings.push(warningAt(spotOf(literal), "literal-state-path", message));
    return text.trim();
  }
}

function profileFolder(profile: string, { root, env }: Where): string {
  const [, scope, name] = /^(repo|user):([^/]+)$/.exec(profile) ?? [];
  if (!name || name.startsWith("."))
    throw badInput("bad_profile", `"${profile}" does not name a profile.`, "Write repo:NAME or user:NAME.");
  const homes = scope === "repo" ? [join(root, ".autoloop")] : [join(configHome(env), "autoloops"), userConfigDir(env)];
  const folders = homes.map((home) => join(home, "profiles", name));
  const found = folders.find((folder) => existsSync(folder));
  if (found) return found;
  const known = homes.flatMap((home) => namesIn(join(home, "profiles")).map((other) => `${scope}:${other}`));
  const next = didYouMean(profile, known, `Create ${folders[0]}/PRESET/ROLE.md.`);
  throw badInput("unknown_profile", `There is no profile ${profile}.`, next);
}
