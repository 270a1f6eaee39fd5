import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { isWithin } from "../host/path.js";

const SEARCH_PATHS = ["PATH", "VIRTUAL_ENV", "PYTHONPATH", "NODE_PATH"];

/** The user's variables for a copy of their checkout at `root`. Left as they are, they would run the checkout's code. */
export function envIn(root: string, checkout: string, env: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  if (root === checkout) return env;
  const moved = (entry: string) => {
    const there = isWithin(checkout, entry) ? root + entry.slice(checkout.length) : entry;
    return there === entry || existsSync(there) ? there : entry;
  };
  const result = { ...env };
  for (const name of SEARCH_PATHS) if (env[name]) result[name] = env[name].split(delimiter).map(moved).join(delimiter);
  // An environment kept outside the checkout may have the project installed as editable.
  if (["pyproject.toml", "setup.py"].some((name) => existsSync(join(root, name)))) {
    const code = existsSync(join(root, "src")) ? join(root, "src") : root;
    result.PYTHONPATH = [code, result.PYTHONPATH].filter(Boolean).join(delimiter);
  }
  return result;
}
