/** Telling an agent CLI from a wrapper or stand-in of its name, without running it. */
import { realpathSync, statSync } from "node:fs";
import { join } from "node:path";
import { orElse } from "../host/files.js";
import { findProgram } from "../host/path.js";
import { readSmallFile } from "./folders.js";
import { parseFields } from "./json.js";

/** Each CLI's native program is several times this, and no script or shim comes near it. */
const SMALLEST_NATIVE_BYTES = 30 * 2 ** 20;

/** "native", or the npm package that the program is in as `name@version`. Empty for anything else. */
export function originOf(program: string, env: NodeJS.ProcessEnv, dir: string): string {
  return orElse("", () => {
    const file = realpathSync(findProgram(program, env, dir) ?? "/");
    if (statSync(file).size >= SMALLEST_NATIVE_BYTES) return "native";
    const [folder] = /^.*\/node_modules\/(?:@[^/]+\/)?[^/]+/.exec(file) ?? [];
    const about = folder ? parseFields(readSmallFile(join(folder, "package.json"))) : null;
    return about ? `${about.name}@${about.version}` : "";
  });
}
