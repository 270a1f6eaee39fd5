/** Starting a goal. */

import { readConfig } from "../../workflows/config.js";
import { goalSpec } from "../../workflows/goal.js";
import { requireGoal } from "../../workflows/values.js";
import type { RunSummary } from "../runs/summary.js";
import { type Frozen, launch, type Request } from "./launch.js";
import type { RunOptions } from "./options.js";

/** Works on a goal until it is proven done, a limit is reached or a person is needed. Rejects only on bad input or a broken machine. */
export async function run(goal: string, options: RunOptions = {}): Promise<RunSummary> {
  return launch(options, (request) => freezeGoal(goal, request));
}

export function freezeGoal(goal: string, { asked, warn, ...where }: Request): Frozen {
  const [text, config] = [requireGoal(goal), readConfig(where.dir, where.root, warn, where.env)];
  return { spec: goalSpec(text, asked, config, where), settings: { ...config, ...asked } };
}
