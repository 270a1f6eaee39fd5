export type PlanItem = {
  /** Identity across edits: survives ticking, reordering, renumbering and moving. Unique, [a-z0-9-], never all digits. */
  key: string;
  /** What people call it: its own id (T012, 2.1, US-001), else its ordinal. Unique. */
  id: string;
  /** One line of source text, without mark, id, [P] or (P). */
  title: string;
  /** Its detail lines, its parents and its section's context, ready for a prompt. Bounded. */
  detail: string;
  phase: string | null;
  /** The same for all the steps of one `### Task N` section, which run together. */
  unit: string | null;
  state: "open" | "done" | "skipped" | "blocked";
  /** For a blocked item. */
  reason: string | null;
  optional: boolean;
  /** Keys of items or gates to finish first. A finished or optional item passes on what it waits for. */
  after: string[];
  /** It names what it depends on, as against merely coming later in the file. */
  declared: boolean;
  agent: string | null;
  model: string | null;
  preset: string | null;
  /** Commands only; prose stays in `detail`. */
  verify: string[];
};

export type Phase = { id: string; title: string; testCommand: string | null; stopOn: ("all_checked" | "tests_pass")[] };

export type Plan = {
  format: string;
  /** Leaves only, each after all that it waits for. */
  items: PlanItem[];
  /** A gate stands for all its members (item or gate keys), so that edges grow with items, not with their square. */
  gates: Record<string, string[]>;
  /** What every item's prompt should have. Bounded. */
  context: string;
  phases: Phase[];
  frontMatter: Record<string, unknown>;
};
