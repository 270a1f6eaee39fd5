import { accessSync, constants, statSync } from "node:fs";
import { delimiter, resolve } from "node:path";

/** Where a shell would find the program. A name with a slash is taken relative to `dir`. */
export function findProgram(name: string, env: NodeJS.ProcessEnv, dir = "."): string | null {
  const folders = name.includes("/") ? [""] : (env.PATH ?? "").split(delimiter).filter(Boolean);
  return folders.map((folder) => resolve(dir, folder, name)).find(isExecutable) ?? null;
}

function isExecutable(file: string): boolean {
  try {
    accessSync(file, constants.X_OK);
    return statSync(file).isFile();
  } catch {
    return false;
  }
}
