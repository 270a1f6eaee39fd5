/** What the bundled presets call. */
import type { Command, Flag } from "./row.js";

export const BUNDLED_FLAGS = {} satisfies Record<string, Flag>;

export const BUNDLED_COMMANDS: Record<string, Command> = {};
