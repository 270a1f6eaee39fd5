/** Channels. */
import type { Command, Flag } from "./row.js";

export const CHANNELS_FLAGS = {} satisfies Record<string, Flag>;

const channels = () => import("../commands/channels.js");

export const CHANNELS_COMMANDS: Record<string, Command> = {
  channels: {
    usage: "",
    summary: "where cards are sent, with each channel's state and last error",
    words: [0, 0],
    flags: [],
    reads: true,
    load: async () => (await channels()).channelsCommand,
  },
  "channels test": {
    usage: "[ID]",
    summary: "send a test message to one channel, or to all",
    words: [0, 1],
    flags: [],
    load: async () => (await channels()).testCommand,
  },
};
