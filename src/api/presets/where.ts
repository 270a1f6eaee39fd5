import type { Where } from "../../workflows/preset/find.js";
import { findCheckout } from "../../workspace/repository.js";
import type { Place } from "../drive/options.js";

/** Where presets and settings are looked for. Unlike opening a repository, it makes nothing. */
export async function whereOf({ dir, env }: Place): Promise<Where> {
  return { dir, root: (await findCheckout(dir, env))?.root ?? dir, env };
}
