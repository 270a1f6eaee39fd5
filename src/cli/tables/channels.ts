/** Channels. */
import type { Command, Flag } from "./row.js";

export const CHANNELS_FLAGS = {} satisfies Record<string, Flag>;

export const CHANNELS_COMMANDS: Record<string, Command> = {};
