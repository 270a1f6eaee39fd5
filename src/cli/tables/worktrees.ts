/** The worktrees that runs have left. */

import { AGENT, LIMITS } from "./every-run.js";
import type { Command, Flag } from "./row.js";

export const WORKTREE_FLAGS = {
  patch: { help: "show the changed lines" },
  force: { help: "with clean: commit uncommitted edits, and remove the folder; with promote: replace the preset" },
} satisfies Record<string, Flag>;

const worktree = () => import("../commands/worktree.js");
const driving = () => import("../commands/driving.js");

export const WORKTREE_COMMANDS: Record<string, Command> = {
  worktree: {
    usage: "list|show|diff|merge|clean",
    summary: "the worktrees and branches that runs have left",
    words: [0, 2],
    flags: [],
    reads: true,
    load: async () => (await worktree()).worktreeCommand,
  },
  "worktree list": {
    usage: "",
    summary: "list this checkout's worktrees and unlanded branches",
    words: [0, 0],
    flags: [],
    reads: true,
    load: async () => (await worktree()).showCommand,
  },
  "worktree show": {
    usage: "RUN",
    summary: "show a run's worktree",
    words: [1, 1],
    flags: [],
    reads: true,
    load: async () => (await worktree()).showCommand,
  },
  "worktree diff": {
    usage: "RUN",
    summary: "what a worktree holds, committed or not",
    words: [1, 1],
    flags: ["patch"],
    reads: true,
    load: async () => (await worktree()).diffCommand,
  },
  "worktree merge": {
    usage: "RUN",
    summary: "send a worktree through the merge queue",
    words: [1, 1],
    flags: ["merge-strategy", "keep-worktree", ...AGENT, ...LIMITS, "plain"],
    load: async () => (await driving()).mergeCommand,
  },
  "worktree clean": {
    usage: "[RUN]",
    summary: "remove the worktrees that are merged",
    words: [0, 1],
    flags: ["all", "force"],
    load: async () => (await worktree()).cleanCommand,
  },
};
