/** Looking at runs, and steering them. */
import { ANY, type Command, type Flag } from "./row.js";

export const OPERATOR_FLAGS = {
  run: { value: "RUN", help: "the run (default: the latest in this checkout)" },
  role: { value: "ROLE", help: "that role's call, such as reviewer" },
  all: { help: "include runs that have ended; with clean, the folders of unmerged worktrees" },
  limit: { value: "N", help: "how many to list (default: 50)" },
} satisfies Record<string, Flag>;

const helping = () => import("../commands/help.js");
const history = () => import("../commands/history.js");
const listing = () => import("../commands/listing.js");
const steering = () => import("../commands/steering.js");

export const OPERATOR_COMMANDS: Record<string, Command> = {
  status: {
    usage: "",
    summary: "what is running, what needs you, what finished",
    words: [0, 0],
    flags: [],
    load: async () => (await listing()).statusCommand,
  },
  loops: {
    usage: "[--all]",
    summary: "list runs",
    words: [0, 0],
    flags: ["all", "limit"],
    load: async () => (await listing()).loopsCommand,
  },
  diff: {
    usage: "[RUN] [ROUND]",
    summary: "what a run, or one round of it, changed",
    words: [0, 2],
    flags: [],
    load: async () => (await history()).diffCommand,
  },
  inspect: {
    usage: "prompt|output|journal [ROUND]",
    summary: "what an agent was told or printed, or a run's record",
    words: [1, 3],
    flags: ["run", "role"],
    load: async () => (await history()).inspectCommand,
  },
  guide: {
    usage: "TEXT",
    summary: "add guidance to a run's later prompts",
    words: [1, ANY],
    flags: ["run"],
    load: async () => (await steering()).guideCommand,
  },
  stop: {
    usage: "[RUN]",
    summary: "stop a run, keeping its work",
    words: [0, 1],
    flags: [],
    load: async () => (await steering()).stopCommand,
  },
  help: {
    usage: "[COMMAND]",
    summary: "show a command's flags",
    words: [0, 2],
    flags: [],
    load: async () => (await helping()).helpCommand,
  },
  version: {
    usage: "",
    summary: null,
    words: [0, 0],
    flags: [],
    load: async () => (await helping()).versionCommand,
  },
};
