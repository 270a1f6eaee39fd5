/** Rule templates. */
import type { Command, Flag } from "./row.js";

export const TEMPLATES_FLAGS = {} satisfies Record<string, Flag>;

export const TEMPLATES_COMMANDS: Record<string, Command> = {};
