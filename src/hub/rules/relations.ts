/** The faults that lie between fields. A field that is itself at fault reads as undefined, and is passed over. */
import { AGENT_NAMES } from "../../agents/names.js";
import { listSome } from "../../core/format.js";
import { didYouMean } from "../../host/suggest.js";
import type { RulesFile } from "./schema.js";
import { type Complain, type Path, quoted } from "./shape.js";

/** The source that `emit` sends as. It needs no entry. */
export const LOCAL = "local";

/** What `to` may name with no entry in `agents`. */
export const SHORT_AGENTS: string[] = [...AGENT_NAMES];

type Written = RulesFile["rules"][number];

/** Whether the engine verifies its jobs. */
export const hasWork = (rule: Written) =>
  Boolean(rule.preset || rule.chain || rule.plan || rule.check || rule.worktree || rule.automerge);

const has = <T extends object>(object: T, ...names: (keyof T)[]) => names.some((name) => Object.hasOwn(object, name));

/** `configured` are the channels of config.json, which need no entry. */
export function checkRelations(file: RulesFile, configured: string[], complain: Complain): void {
  const refer = (block: "sources" | "agents" | "channels", implied: string[]) => (path: Path, id?: string) => {
    const known = [...new Set([...Object.keys(file[block] ?? {}), ...implied])];
    if (block === "sources" && id === "schedule") complain(path, 'cannot be "schedule", which is the clock\'s.');
    else if (id === undefined || known.includes(id) || (!file[block] && (block === "sources" || has(file, block))))
      return;
    else {
      const others = known.length > 0 ? `, or use ${listSome(known, 8)}` : "";
      complain(path, `${quoted(id)} is not in "${block}". ${didYouMean(id, known, `Add it there${others}.`)}`);
    }
  };
  const [source, agent, channel] = [
    refer("sources", [LOCAL]),
    refer("agents", SHORT_AGENTS),
    refer("channels", configured),
  ];
  const channels = (path: Path, ids: string[] = []) => ids.map((id, at) => channel([...path, at], id));

  const named = new Set<string>();
  const checkJob = (path: Path, job: Pick<Written, "name" | "to">, lacksOrders: boolean) => {
    if (job.name && named.has(job.name)) complain([...path, "name"], `${quoted(job.name)} is taken. Choose another.`);
    named.add(job.name);
    agent([...path, "to"], job.to);
    const use = file.agents?.[job.to]?.use ?? SHORT_AGENTS.find((name) => name === job.to);
    if (lacksOrders && use && use !== "command") complain(path, 'needs "prompt" or "skill", to say what to do.');
  };

  if (file.sources && has(file.sources, "schedule")) source(["sources", "schedule"], "schedule");
  channels(["defaultChannels"], file.defaultChannels);
  for (const [id, entry] of Object.entries(file.agents ?? {})) {
    if (entry?.use === "command" && !has(entry, "command")) complain(["agents", id], 'needs "command".');
  }

  const firstOfGroup = new Map<string, Written>();
  for (const [at, rule] of (file.rules ?? []).entries()) {
    if (!rule) continue;
    const path = ["rules", at];
    checkJob(path, rule, !has(rule, "skill", "prompt", "preset", "chain", "plan"));
    for (const name of ["fallback", "reviewer"] as const)
      for (const id of [rule[name]].flat()) agent([...path, name], id);
    if (rule.escalate && file.agents?.[rule.to]?.use === "command")
      complain([...path, "escalate"], "cannot change the model of a command. Leave it out, or use an adapter.");
    channels([...path, "channels"], rule.channels);
    for (const name of ["when", "emits", "onVerified"] as const) source([...path, name, "source"], rule[name]?.source);
    if (rule.when) checkTrigger(rule.when, [...path, "when"], complain);
    checkWork(rule, path, complain);
    const group = rule.group ?? rule.name;
    const first = firstOfGroup.get(group) ?? rule;
    if (group) firstOfGroup.set(group, first);
    if (first.parallel !== rule.parallel && first.name !== rule.name)
      complain([...path, "parallel"], `must be as in ${quoted(first.name ?? "")}, which is in the same group.`);
  }

  for (const [at, job] of (file.elsewhere ?? []).entries()) {
    if (!job) continue;
    const path = ["elsewhere", at];
    checkJob(path, job, has(job, "cwd") && !has(job, "skill", "prompt"));
    source([...path, "source"], job.source);
    if (has(job, "skill", "prompt") && !has(job, "cwd")) complain(path, 'needs "cwd", since it has a prompt or skill.');
  }
}

function checkTrigger(when: Written["when"], path: Path, complain: Complain): void {
  if (has(when, "cron")) {
    if (has(when, "source", "types", "filter"))
      complain(path, 'takes "cron" or events ("source", "types", "filter"), never both. Write two rules.');
  } else if (!has(when, "types")) complain(path, 'needs "types" or "cron".');
  else if (has(when, "timezone")) complain([...path, "timezone"], 'has no use without "cron".');
}

function checkWork(rule: Written, path: Path, complain: Complain): void {
  const [first, second] = (["preset", "chain", "plan"] as const).filter((name) => rule[name]);
  if (second) complain([...path, second], `cannot go with "${first}". Keep one.`);
  if (rule.automerge && rule.worktree === false) complain([...path, "automerge"], "needs a worktree to merge from.");
  for (const name of ["review", "reviewer", "escalate", "protect", "onVerified"] as const) {
    if (rule[name] && rule[name] !== "off" && !hasWork(rule))
      complain([...path, name], 'needs work to verify. Add "check", "worktree", "preset", "chain" or "plan".');
  }
}
