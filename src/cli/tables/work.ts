/** Starting work, and what it is started from. */
import type { FlagName } from "../table.js";
import { ANY, type Command, type Flag } from "./row.js";

const NO_EFFECT = "has no effect, and says so";
const REFUSED = "refused, with what to use instead";

/** Loopy's settings. The API knows what each means, and answers those that have no counterpart by name. */
export const LOOPY_SETTINGS = {
  "test-command": { value: "CMD", help: "the same as --check" },
  "max-minutes": { value: "N", help: "--max-runtime, in minutes" },
  mode: { value: "plan|build", help: "plan writes the plan and stops" },
  confirm: { help: "wait for approval of a written plan, even with no terminal" },
  "auto-phase": { help: "a written plan has phases" },
  "generate-prd": { help: "a written plan opens with its requirements" },
  "git-worktree": { value: "PATH", help: "work in a new worktree there" },
  "git-worktree-branch": { value: "B", help: "the worktree's branch" },
  "git-commit-message": { value: "T", help: "a template (default: loopy: {change_type} {task_summary})" },
  hints: { value: "FILE", help: "the hints (default: .loopy/hints.md)" },
  guardrails: { value: "FILE", help: "the guardrail notes (default: .loopy/guardrails.md)" },
  "git-commit": { help: "always so; =false is refused" },
  "single-task": { help: "always so" },
  "include-last-output": { help: "always so" },
  "allow-blocked": { help: NO_EFFECT },
  "backoff-ms": { value: "N", help: NO_EFFECT },
  "rotate-bytes": { value: "N", help: NO_EFFECT },
  "guardrail-repeat-limit": { value: "N", help: NO_EFFECT },
  "guardrail-cooldown-ms": { value: "N", help: NO_EFFECT },
  "blocked-threshold": { value: "N", help: NO_EFFECT },
  "fix-budget": { value: "N", help: NO_EFFECT },
  "prompt-template": { value: "FILE", help: REFUSED },
  "prompt-out": { value: "FILE", help: REFUSED },
  progress: { value: "FILE", help: REFUSED },
  "activity-log": { value: "FILE", help: REFUSED },
  state: { value: "FILE", help: REFUSED },
} satisfies Record<string, Flag>;

export const WORK_FLAGS = {
  agent: {
    value: "NAME|CMD",
    short: "b",
    aliases: ["backend"],
    help: "claude, codex, pi, or a shell command that reads the prompt on stdin",
  },
  "agent-arg": { value: "ARG", repeats: true, help: "add an argument to the agent's command line" },
  model: { value: "ID", help: "the agent's model" },
  sandbox: { value: "auto|on|off", help: "use the agent's own sandbox; on refuses to run without one" },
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
  prompt: { value: "TEXT|@FILE|-", help: "have an agent write or revise the plan first" },
  parallel: { value: "N", help: "items at once (default: 4); also frees a plain checklist from its order" },
  "item-iterations": { value: "N", help: "working rounds for each item (default: 6)" },
  phase: { value: "ID", help: "start at this phase" },
  "phase-only": { help: "stop after that phase" },
  "skip-phase": { value: "A,B", repeats: true, help: "leave these phases out" },
  "dry-run": { help: "show the items and their order, and run nothing" },
  verbose: { help: "show every round and check of every item" },
  plain: { help: "plain lines, even on a terminal" },
  patch: { help: "with diff: show the changed lines" },
  force: { help: "with clean: commit uncommitted edits to their branch, and remove the folder" },
  notify: { value: "CMD", help: "run this when the run ends or needs you" },
  "max-iterations": {
    value: "N",
    short: "i",
    aliases: ["iterations"],
    help: "working rounds in all (default for a goal: 20)",
  },
  "add-iterations": { value: "N", help: "allow this many more rounds" },
  "max-cost": { value: "USD", aliases: ["budget"], help: "spend (default for a goal: 20)" },
  "max-runtime": { value: "TIME", help: "working time (default: 12h)" },
  "round-timeout": { value: "TIME", help: "time for one round (default: 60m)" },
  "idle-timeout": { value: "TIME", help: "silence from a streaming agent (default: 10m)" },
  "check-timeout": { value: "TIME", help: "time for one check command (default: 30m)" },
  text: { value: "TEXT", help: "answer in words" },
  resume: { aliases: ["continue"], help: "go on with the latest plan that was run here" },
  plan: { value: "TEXT|@FILE|-", help: "a problem to write requirements and a plan for; or the plan's path" },
  "plan-file": { value: "FILE", aliases: ["plan-doc"], help: "the plan (default: .loopy/LOOPY_PLAN.md)" },
  stream: { help: "mirror what the agents print" },
  "no-stream": { help: "do not mirror it (the default)" },
  "no-color": { help: "no colour" },
  "no-emoji": { help: "ASCII in place of ticks and crosses" },
  pop: { help: "drop the last hint" },
  reset: { help: "drop every hint" },
  ...LOOPY_SETTINGS,
  json: { help: "print one JSON value; progress goes to stderr" },
  help: { short: "h", help: "show help" },
  version: { short: "V", help: "show the version" },
} satisfies Record<string, Flag>;

const AGENT: FlagName[] = ["agent", "agent-arg", "model", "sandbox"];
const LIMITS: FlagName[] = [
  "max-iterations",
  "max-cost",
  "max-runtime",
  "round-timeout",
  "idle-timeout",
  "check-timeout",
];

const WORKTREE: FlagName[] = ["worktree", "automerge", "merge-strategy", "keep-worktree", "setup"];
const EVERY_RUN: FlagName[] = [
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

const EVERY_PLAN: FlagName[] = [
  "prompt",
  "dry-run",
  "parallel",
  "item-iterations",
  "phase",
  "phase-only",
  "skip-phase",
  ...EVERY_RUN,
  "verbose",
];
const LOOPYS: FlagName[] = [
  "resume",
  "plan",
  "plan-file",
  "stream",
  "no-stream",
  "no-color",
  "no-emoji",
  ...(Object.keys(LOOPY_SETTINGS) as FlagName[]),
];

/** One word that names a file of a kind that plans are kept in. */
export const LOOKS_LIKE_A_PLAN = /^[^@\s]\S*\.(md|markdown|jsonc?|ya?ml)$/i;

const helping = () => import("../commands/help.js");
const loopy = () => import("../commands/loopy.js");
const planning = () => import("../commands/plan.js");
const driving = () => import("../commands/driving.js");

export const WORK_COMMANDS: Record<string, Command> = {
  run: {
    usage: '"goal" | @FILE | -',
    summary: "work on a goal until it is proven done",
    words: [0, ANY],
    flags: EVERY_RUN,
    load: async () => (await driving()).runCommand,
  },
  plan: {
    usage: "[FILE]",
    summary: "run a plan's items in parallel, and land those that pass",
    words: [0, 1],
    flags: EVERY_PLAN,
    moreFlags: "loopy",
    load: async () => (await planning()).planCommand,
  },
  "plan status": {
    usage: "",
    summary: "where the latest plan run here stands",
    words: [0, 0],
    flags: [],
    load: async () => (await loopy()).planStatusCommand,
  },
  "plan init": {
    usage: "",
    summary: "write a starter plan in .loopy",
    words: [0, 0],
    flags: [],
    load: async () => (await loopy()).planInitCommand,
  },
  "plan reset": {
    usage: "",
    summary: "move the files of .loopy to its archive",
    words: [0, 0],
    flags: [],
    load: async () => (await loopy()).planResetCommand,
  },
  loopy: {
    usage: "[FILE]",
    summary: null,
    words: [0, 1],
    flags: LOOPYS,
    moreFlags: "plan",
    load: async () => (await planning()).loopyCommand,
  },
  wizard: {
    usage: "",
    summary: null,
    words: [0, 0],
    flags: [],
    load: async () =>
      process.stdin.isTTY && process.stdout.isTTY
        ? (await import("../wizard.js")).wizardCommand
        : (await helping()).helpCommand,
  },
  demo: {
    usage: "",
    summary: "watch a run on a sample project, with no login",
    words: [0, 0],
    flags: [],
    load: async () => (await driving()).demoCommand,
  },
  resume: {
    usage: "[RUN]",
    summary: "go on with a run that was interrupted, stopped or parked",
    words: [0, 1],
    flags: [...AGENT, ...LIMITS, "add-iterations", "verbose", "plain"],
    load: async () => (await driving()).resumeCommand,
  },
  answer: {
    usage: "CARD [N]",
    summary: "answer a question with option N or --text, and go on",
    words: [1, 2],
    flags: ["text"],
    load: async () => (await driving()).answerCommand,
  },
  hint: {
    usage: "TEXT | --pop | --reset",
    summary: "add a hint to the prompts of every plan here",
    words: [0, ANY],
    flags: ["pop", "reset", "hints"],
    load: async () => (await loopy()).hintCommand,
  },
  rewind: {
    usage: "RUN ROUND|undo [PATH...]",
    summary: "restore the files as after a round; 0 is the start",
    words: [2, ANY],
    flags: [],
    load: async () => (await import("../commands/rewind.js")).rewindCommand,
  },
  worktree: {
    usage: "list|show|diff|merge|clean [RUN]",
    summary: "the worktrees and branches that runs have left",
    words: [0, 2],
    flags: ["patch", "merge-strategy", "keep-worktree", "all", "force"],
    load: async () => (await import("../commands/worktree.js")).worktreeCommand,
  },
};
