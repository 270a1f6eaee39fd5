/** What each of Loopy's settings means here, whether it comes as a flag, in front matter or from its global config. */
import type { SettingName } from "../values.js";

export type LoopyKey =
  | { sets: SettingName; as?: (value: unknown) => unknown; implies?: { worktree: true } }
  /** It has no counterpart. `fine` is the value, if any, that asks for what autoloop does anyway. */
  | { otherwise: "warn" | "refuse"; fine?: string; why: string; instead: string };

const warn = (why: string, instead: string, fine?: string): LoopyKey => ({ otherwise: "warn", why, instead, fine });
const refuse = (why: string, instead: string, fine?: string): LoopyKey => ({ otherwise: "refuse", why, instead, fine });

const TRIES = "--item-iterations limits an item's rounds.";
const STALLS = warn("an item stops after 3 rounds without progress", TRIES);
const inJournal = (what: string, command: string) =>
  refuse(`${what} in the journal, which AUTOLOOP_HOME moves`, `Read it with \`autoloop ${command}\`.`);

/** Where two keys set the same thing, the later one wins. */
export const LOOPY_KEYS: Record<string, LoopyKey> = {
  agent: { sets: "agent" },
  agent_command: { sets: "agent" },
  test_command: { sets: "check" },
  max_iterations: { sets: "maxIterations" },
  max_minutes: { sets: "maxRuntime", as: (minutes) => (Number(minutes) > 0 ? `${minutes}m` : minutes) },
  mode: { sets: "mode" },
  confirm: { sets: "confirm" },
  auto_phase: { sets: "autoPhase" },
  generate_prd: { sets: "generatePrd" },
  phase: { sets: "phase", as: String },
  phase_only: { sets: "phaseOnly" },
  skip_phase: { sets: "skipPhase" },
  hooks: { sets: "hooks" },
  hints: { sets: "hints" },
  guardrails: { sets: "guardrails" },
  git_branch: { sets: "gitBranch", as: (name) => (typeof name === "number" ? String(name) : name) },
  git_worktree: { sets: "worktreePath" },
  git_worktree_branch: { sets: "gitBranch", implies: { worktree: true } },
  git_commit_message: { sets: "commitMessage" },

  backoff_ms: warn("rounds follow at once, and wait only for a provider's limit or outage", "Leave it out.", "0"),
  rotate_bytes: warn("every round starts a fresh conversation, with a prompt of bounded size", "Leave it out."),
  single_task: warn("every item has rounds of its own", "--parallel N runs several at once.", "true"),
  single_task_mode: warn("every item has rounds of its own", "--parallel N runs several at once.", "true"),
  include_last_output: warn("a prompt always says how the last round ended", "Leave it out.", "true"),
  guardrail_repeat_limit: STALLS,
  guardrail_cooldown_ms: STALLS,
  blocked_threshold: STALLS,
  fix_budget: warn("a failure goes back to the agent while the item has rounds left", TRIES),
  allow_blocked: warn("a blocked item waits for you, and never counts as done", "Leave it out.", "false"),
  prd_refs_defaults: warn("no PRD is read", "Text above the plan's items reaches every prompt."),

  git_commit: refuse(
    "every item that passes lands as a commit",
    "Pass --git-commit to allow that, with --git-branch B or --worktree to keep the commits apart.",
    "true",
  ),
  prompt_template: refuse(
    "prompts are put together by the engine",
    "Put standing instructions in .loopy/guardrails.md, or name their file with --guardrails.",
  ),
  prompt_out: inJournal("each prompt is kept", "inspect prompt"),
  progress: inJournal("progress is kept", "plan status"),
  state: inJournal("state is kept", "plan status --json"),
  activity_log: inJournal("activity is kept", "inspect journal"),
};
