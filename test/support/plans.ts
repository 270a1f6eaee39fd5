/** Projects with a plan, whose scripted agent acts by item. */
import { APPROVE, flat } from "./project.js";

/** The usual work: one file, named after the item. */
export const DO = 'echo done > "$AUTOLOOP_ITEM.txt"; say Done.';

/** Holds an item until the shell condition is true. `$MAIN` is the user's checkout. */
export const when = (condition: string) => `until ${condition}; do sleep 0.05; done`;
export const afterLanding = (item: string) => when(`git -C "$MAIN" log --format=%s | grep -qx ${item}`);
export const whenStarted = (...items: string[]) =>
  when(items.map((item) => `[ -e "$LAB/builder.${item}.1" ]`).join(" && "));

export const checklist = (...lines: string[]) => `# Plan\n\n${lines.map((line) => `- [ ] ${line}\n`).join("")}`;

type Turns = Record<string, string[]>;

/** Shell for each call on an item, by its title; the last repeats. Each call's prompt is kept. */
function byItem(turns: Turns, otherwise: string): string[] {
  const cases = Object.entries(turns).flatMap(([title, scripts]) =>
    scripts.map((script, at) => `"${title}".${at === scripts.length - 1 ? "*" : at + 1})\n${script}\n;;`),
  );
  return [
    `MAIN=$LAB/project; turn=1; while [ -e "$LAB/$AUTOLOOP_ROLE.$AUTOLOOP_ITEM.$turn" ]; do turn=$((turn + 1)); done
    cp "$AUTOLOOP_PROMPT_PATH" "$LAB/$AUTOLOOP_ROLE.$AUTOLOOP_ITEM.$turn"
    echo "$AUTOLOOP_ROLE $AUTOLOOP_ITEM" >> "$LAB/calls"
    case $AUTOLOOP_ITEM.$turn in\n${cases.join("\n")}\n*)\n${otherwise}\n;;\nesac`,
  ];
}

export function planned(
  create,
  plan: string | null,
  { items = {}, reviews = {}, resolver = ["say Left alone."], planner = [""], files = {}, work = DO, ...setup } = {},
) {
  const project = create({
    ...setup,
    files: { ...(plan !== null && { "PLAN.md": plan }), ...files },
    builder: byItem(items, work),
    reviewer: byItem(reviews, APPROVE),
    roles: { resolver, planner },
  });
  const planArgs = (...flags: string[]) => ["plan", "--json", "--agent", project.agent, ...flags];
  return Object.assign(project, {
    planArgs,
    launchPlan: (...flags: string[]) => project.start(planArgs(...flags)),
    plan: (...flags: string[]) => flat(project.start(planArgs(...flags)).done),
    promptOf: (item: string, turn: number, role = "builder") => project.labFile(`${role}.${item}.${turn}`),
    /** The items that a role was called on, in order. */
    called: (role = "builder") =>
      [...(project.labFile("calls") ?? "").matchAll(new RegExp(`^${role} (.*)`, "gm"))].map(([, item]) => item),
    /** Subjects of the commits since the start, oldest first. */
    landed: (branch = "HEAD") =>
      project.git("log", "--reverse", "--first-parent", "--format=%s", branch).split("\n").slice(1),
    ticks: () => [...project.read("PLAN.md").matchAll(/\[([ x])\]/g)].map(([, mark]) => mark).join(""),
  });
}
