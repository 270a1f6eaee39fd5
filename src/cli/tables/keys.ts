/** Keys for the HTTP API. */
import type { Command, Flag } from "./row.js";

export const KEYS_FLAGS = {} satisfies Record<string, Flag>;

const keys = () => import("../commands/keys.js");

export const KEYS_COMMANDS: Record<string, Command> = {
  "key new": {
    usage: "source|channel|owner NAME",
    summary: "make a key for the hub's HTTP API, and print it once",
    words: [2, 2],
    flags: [],
    load: async () => (await keys()).keyNewCommand,
  },
  "key list": {
    usage: "",
    summary: "list who holds a key",
    words: [0, 0],
    flags: [],
    reads: true,
    load: async () => (await keys()).keyListCommand,
  },
  "key remove": {
    usage: "KIND NAME",
    summary: "revoke a key, and end its polls and streams",
    words: [2, 2],
    flags: [],
    load: async () => (await keys()).keyRemoveCommand,
  },
};
