import { existsSync } from "node:fs";
import { delimiter, join, relative } from "node:path";
import type { RunSpec } from "../core/spec.js";
import { isWithin } from "../host/path.js";
import { lineageOf } from "./checks/detect.js";

const SEARCH_PATHS = ["PATH", "VIRTUAL_ENV", "PYTHONPATH", "NODE_PATH"];

/** The user's variables for a copy of their checkout at `root`. Left as they are, they would run the checkout's code. */
export function envIn(
  root: string,
  spec: Pick<RunSpec, "root" | "dir" | "checkout">,
  env: NodeJS.ProcessEnv,
): NodeJS.ProcessEnv {
  const { checkout } = spec;
  if (root === checkout) return env;
  const moved = (entry: string) => {
    const there = isWithin(checkout, entry) ? root + entry.slice(checkout.length) : entry;
    return there === entry || existsSync(there) ? there : entry;
  };
  const result = { ...env };
  for (const name of SEARCH_PATHS) if (env[name]) result[name] = env[name].split(delimiter).map(moved).join(delimiter);
  // An environment kept outside the checkout may have the project installed as editable.
  for (const project of lineageOf(join(root, relative(spec.root, spec.dir)), root).reverse()) {
    if (!["pyproject.toml", "setup.py"].some((name) => existsSync(join(project, name)))) continue;
    const code = existsSync(join(project, "src")) ? join(project, "src") : project;
    result.PYTHONPATH = [code, result.PYTHONPATH].filter(Boolean).join(delimiter);
  }
  return result;
}
