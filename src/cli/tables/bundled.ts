/** What the bundled presets call. NOTES is a run's `{{STATE_DIR}}`. */
import type { Command, Flag } from "./row.js";

export const BUNDLED_FLAGS = {} satisfies Record<string, Flag>;

const bundled = () => import("../commands/bundled.js");

const STEP_OF_A_PRESET: Omit<Command, "load"> = { usage: "NOTES", summary: null, words: [1, 1], flags: [] };

export const BUNDLED_COMMANDS: Record<string, Command> = {
  "wiki check": {
    usage: "[NOTES]",
    summary: "check this folder as an OKF wiki, against its queue of sources",
    words: [0, 1],
    flags: [],
    reads: true,
    load: async () => (await bundled()).wikiCheckCommand,
  },
  "wiki prepare": { ...STEP_OF_A_PRESET, load: async () => (await bundled()).wikiPrepareCommand },
  "pr prepare": { ...STEP_OF_A_PRESET, load: async () => (await bundled()).prPrepareCommand },
  "pr check": { ...STEP_OF_A_PRESET, reads: true, load: async () => (await bundled()).prCheckCommand },
  "pr publish": { ...STEP_OF_A_PRESET, load: async () => (await bundled()).prPublishCommand },
};
