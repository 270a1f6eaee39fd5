/** Running the hub, and acting on its jobs and cards. */
import type { Command, Flag } from "./row.js";

export const HUB_FLAGS = {} satisfies Record<string, Flag>;

export const HUB_COMMANDS: Record<string, Command> = {};
