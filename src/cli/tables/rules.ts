/** Writing and checking rules. */
import type { Command, Flag } from "./row.js";

export const RULES_FLAGS = {} satisfies Record<string, Flag>;

export const RULES_COMMANDS: Record<string, Command> = {};
