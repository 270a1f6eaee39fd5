/** Keeping the hub running, and its data safe. */
import type { Command, Flag } from "./row.js";

export const SERVICE_FLAGS = {} satisfies Record<string, Flag>;

export const SERVICE_COMMANDS: Record<string, Command> = {};
