/** Running a plan. */
import type { FlagName } from "../table.js";
import { EVERY_RUN } from "./every-run.js";
import type { Command, Flag } from "./row.js";

export const PLAN_FLAGS = {
  prompt: { value: "TEXT|@FILE|-", help: "have an agent write or revise the plan first" },
  parallel: { value: "N", help: "items at once (default: 4); also frees a plain checklist from its order" },
  "item-iterations": { value: "N", help: "working rounds for each item (default: 6)" },
  phase: { value: "ID", help: "start at this phase" },
  "phase-only": { help: "stop after that phase" },
  "skip-phase": { value: "A,B", repeats: true, help: "leave these phases out" },
} satisfies Record<string, Flag>;

const EVERY_PLAN: FlagName[] = [
  "prompt",
  "dry-run",
  "parallel",
  "local",
  "item-iterations",
  "phase",
  "phase-only",
  "skip-phase",
  ...EVERY_RUN,
  "verbose",
];

/** One word that names a file of a kind that plans are kept in. */
export const LOOKS_LIKE_A_PLAN = /^[^@\s]\S*\.(md|markdown|jsonc?|ya?ml)$/i;

const planning = () => import("../commands/plan.js");

export const PLAN_COMMANDS: Record<string, Command> = {
  plan: {
    usage: "[FILE]",
    summary: "run a plan's items in parallel, and land those that pass",
    words: [0, 1],
    flags: EVERY_PLAN,
    moreFlags: "loopy",
    load: async () => (await planning()).planCommand,
  },
};
