/** The flags that goals, presets, chains and plans have in common. */
import { AGENT_NAMES } from "../../agents/names.js";
import type { FlagName } from "../table.js";
import type { Flag } from "./row.js";

export const EVERY_RUN_FLAGS = {
  agent: {
    value: "NAME|CMD",
    short: "b",
    aliases: ["backend"],
    help: `${AGENT_NAMES.join(", ")}, acp:CMD, or a shell command fed on stdin`,
  },
  "agent-arg": { value: "ARG", repeats: true, help: "add an argument to the agent's command line" },
  model: { value: "ID", help: "the agent's model" },
  fallback: {
    value: "AGENT[:MODEL]",
    repeats: true,
    help: "takes over while the agent is at its usage limit, logged out or unreachable",
  },
  escalate: { value: "MODEL", repeats: true, help: "move up to this model once a claim has been rejected" },
  reviewer: { value: "AGENT[:MODEL]", help: "who reviews the work (default: the same agent)" },
  sandbox: {
    value: "auto|on|off",
    help: "confine agents and checks; on confines a shell command too, or refuses to run",
  },
  check: { value: "CMD", repeats: true, help: "the command that proves the work (default: the project's tests)" },
  protect: { value: "GLOB", repeats: true, help: "paths that must not change" },
  review: { value: "auto|each|off", help: "have a second agent judge the diff (default: auto)" },
  "git-branch": { value: "B", help: "work on this branch, and commit the finished work" },
  worktree: { help: "work in a new worktree, on a branch of its own" },
  automerge: { help: "work in a worktree, and merge it once the work is accepted" },
  "merge-strategy": {
    value: "squash|merge|rebase",
    aliases: ["strategy"],
    help: "how work is merged (default: squash)",
  },
  "keep-worktree": { help: "keep the worktree once it is merged" },
  setup: { value: "CMD", help: "ready a new worktree, such as by installing dependencies" },
  notify: { value: "CMD", help: "run this when the run ends or needs you" },
  "max-iterations": {
    value: "N",
    short: "i",
    aliases: ["iterations"],
    help: "working rounds in all, or in each step of a new chain (default for a goal: 20)",
  },
  "max-cost": { value: "USD", aliases: ["budget"], help: "spend (default for a goal: 20)" },
  "max-runtime": { value: "TIME", help: "working time (default: 12h)" },
  "round-timeout": { value: "TIME", help: "time for one round (default: 60m)" },
  "idle-timeout": { value: "TIME", help: "silence from a streaming agent (default: 10m)" },
  "check-timeout": { value: "TIME", help: "time for one check command (default: 30m)" },
  "dry-run": { help: "show what would run, and run nothing" },
  verbose: { short: "v", help: "show every round and check of every item or step" },
  plain: { help: "plain lines, even on a terminal" },
} satisfies Record<string, Flag>;

export const AGENT: FlagName[] = ["agent", "agent-arg", "model", "fallback", "escalate", "reviewer", "sandbox"];
export const LIMITS: FlagName[] = [
  "max-iterations",
  "max-cost",
  "max-runtime",
  "round-timeout",
  "idle-timeout",
  "check-timeout",
];

const WORKTREE: FlagName[] = ["worktree", "automerge", "merge-strategy", "keep-worktree", "setup"];
export const EVERY_RUN: FlagName[] = [
  ...AGENT,
  "check",
  "protect",
  "review",
  "git-branch",
  ...WORKTREE,
  "notify",
  ...LIMITS,
  "plain",
];
