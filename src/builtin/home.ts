/** Where the built-in agent's files are: in autoloop's home, or where aloop left them. */
import { existsSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { pastingHint, readEditedOrEmpty, requireBounded } from "../host/edited.js";
import { badInput } from "../host/errors.js";
import { homeDir } from "../host/home.js";

/** aloop was later renamed ouro. */
export const aloopHomes = (env: NodeJS.ProcessEnv) =>
  [".ouro", ".aloop"].map((name) => join(dirname(homeDir({ HOME: env.HOME })), name));

/** The first that exists, or else the place for a new one. */
export function settingsFile(env: NodeJS.ProcessEnv, name: "models.yaml" | "config"): string {
  const own = join(homeDir(env), name);
  return [own, ...aloopHomes(env).map((home) => join(home, name))].find((file) => existsSync(file)) ?? own;
}

/** Null for a file that is missing or holds only comments. An error never quotes the file, which may hold keys. */
export function readYaml(file: string, code: string, mostMb: number, mostValues?: number): unknown {
  const text = readEditedOrEmpty(file, { code, mostMb });
  if (!text) return null;
  // Loaded here, because choosing an agent cannot wait for an import and most runs have no such file.
  const yaml: typeof import("js-yaml") = createRequire(import.meta.url)("js-yaml");
  try {
    const schema = yaml.CORE_SCHEMA.withTags(yaml.mergeTag);
    return requireBounded(yaml.loadAll(text, { schema }).find(Boolean) ?? null, file, code, mostValues);
  } catch (error) {
    if (!(error instanceof yaml.YAMLException)) throw error;
    const reason = error.reason.replace(/\s*(?:"|!<).*/s, "");
    const line = (error.mark?.line ?? 0) + 1;
    throw badInput(code, `${file}, line ${line}: ${reason}.`, pastingHint(text, line) ?? "Fix that line.");
  }
}
