/** Keys for the HTTP API. */
import type { Command, Flag } from "./row.js";

export const KEYS_FLAGS = {} satisfies Record<string, Flag>;

export const KEYS_COMMANDS: Record<string, Command> = {};
