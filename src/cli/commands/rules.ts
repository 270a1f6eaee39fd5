import { checkRules, explainRules, type RulesExplained } from "../../api/hub/rules.js";
import { initRules } from "../../api/hub/rules-init.js";
import { dollars, duration, oneLine, plural } from "../../core/format.js";
import { shellQuote } from "../../host/shell.js";
import { localTime } from "../../host/zones.js";
import { BrokenRules } from "../../hub/rules/file.js";
import { faultLine } from "../../hub/rules/places.js";
import type { DayBudget, Trigger, Work } from "../../hub/rules/rules.js";
import { RULES_SCHEMA } from "../../hub/rules/schema.js";
import { optionalNumber } from "../numbers.js";
import { asText, printJson, report, warn, write } from "../output.js";
import { columns, dotted } from "../screens/words.js";
import type { Handler } from "../table.js";

export const checkCommand: Handler = async ([given], flags) => {
  const result = await checkRules({ file: given });
  const { ok, file, rules, faults, warnings } = result;
  if (!ok) {
    // One fault a line, in the form that editors and terminals make a link of.
    for (const fault of faults) write(process.stderr, `${asText(faultLine(file, fault))}\n`);
    warn(`${file} has ${plural(faults.length, "fault")}. docs/rules.md lists every field.`);
  }
  report(result, flags, (_, paint) => [
    ...warnings.map((warning) => `${paint("yellow", "warning")} ${paint("plain", oneLine(warning, 1_000))}`),
    ...(ok ? [`${paint("green", "✓")} ${paint("plain", `${file} is valid: ${plural(rules, "rule")}.`)}`] : []),
  ]);
  return ok ? 0 : 1;
};

const capWords = ({ dayUsd, dayJobs }: DayBudget, jobs = "job") => [
  dayUsd !== null && `${dollars(dayUsd)} a day`,
  dayJobs !== null && `${plural(dayJobs, jobs)} a day`,
];

const triggerWords = (when: Trigger) =>
  "cron" in when
    ? `${when.cron} (${when.timezone})`
    : dotted([
        `${when.types.join(", ")} from ${when.source}`,
        ...Object.entries(when.filter).map(([name, patterns]) => `${name} is ${patterns.join(" or ")}`),
      ]);

const workWords = ({ preset, chain, plan, check, review, protect, worktree, automerge, onVerified }: Work) => [
  ...Object.entries({ preset, chain, plan, review, protects: protect.join(", ") }).map(
    ([name, value]) => value && `${name} ${value}`,
  ),
  check && `check: ${check === true ? "the project's tests" : check.join(", ")}`,
  worktree && (automerge ? "in a worktree, merged once verified" : "in a worktree"),
  onVerified && `then ${onVerified.type} from ${onVerified.source}`,
];

function ruleRows(rule: RulesExplained["rules"][number], all: RulesExplained): string[][] {
  const { when, parallel, budget, retry, approve, work, emits } = rule;
  const agent = all.agents[rule.to];
  const rows = {
    when: [triggerWords(when), rule.debounceMs > 0 && `once quiet for ${duration(rule.debounceMs)}`],
    next: rule.next.map((time) => "cron" in when && localTime(when.timezone, Date.parse(time))),
    agent: agent
      ? [
          rule.to,
          ...(agent.command ? [agent.command.map(shellQuote).join(" ")] : [agent.use, `${agent.access} access`]),
          agent.model,
          `up to ${duration(agent.timeoutMs)}`,
        ]
      : [],
    in: [rule.cwd],
    does: [rule.skill && `skill ${rule.skill}`, rule.prompt && oneLine(rule.prompt, 100)],
    approval: [approve && "before each job", approve?.deadlineMs ? `within ${duration(approve.deadlineMs)}` : null],
    work: work ? workWords(work) : [],
    threads: [
      parallel ? `one a subject, ${parallel} at once` : "one",
      rule.group !== rule.name && `group ${rule.group}`,
      rule.resume && "each keeps its conversation",
    ],
    caps: [
      budget.jobUsd !== null && `${dollars(budget.jobUsd)} a job`,
      ...capWords(budget),
      plural(retry.tries, "attempt"),
    ],
    emits: [emits && `${emits.types.join(", ")} as ${emits.source}`],
    tells: [rule.tell, (rule.channels ?? all.defaultChannels ?? Object.keys(all.channels)).join(", ")],
  };
  return Object.entries(rows)
    .map(([name, parts]) => [name, oneLine(dotted(parts), 1_000)])
    .filter(([, text]) => text);
}

export const explainCommand: Handler = async ([file], flags) => {
  const all = await explainRules({ file }).catch((error) => {
    if (error instanceof BrokenRules) return null;
    throw error;
  });
  if (!all) return checkCommand(file ? [file] : [], flags);
  all.warnings.forEach(warn);
  const jobs = all.budget.isDefault.dayJobs ? "agent job" : "job";
  return report(all, flags, (_, paint) => [
    paint("plain", dotted([all.file, plural(all.rules.length, "rule"), all.timezone, ...capWords(all.budget, jobs)])),
    ...all.rules.flatMap((rule) => [
      "",
      paint("bold", oneLine(rule.name, 200)),
      ...columns(ruleRows(rule, all), "  ").map((line) => paint("plain", line)),
    ]),
    ...all.elsewhere.flatMap(({ name, cron, where }) => [
      "",
      paint("bold", oneLine(name, 200)),
      paint("plain", `  ${cron}, started by ${oneLine(where, 200)} and never by the hub`),
    ]),
  ]);
};

export const schemaCommand: Handler = () => void printJson(RULES_SCHEMA);

export const initRulesCommand: Handler = async (_words, flags) => {
  const port = optionalNumber(flags.port, "--port");
  const result = await initRules({ agent: flags.agent, command: flags.command, port });
  result.warnings.forEach(warn);
  return report(result, flags, ({ written, kept }, paint) => [
    ...written.map((file) => paint("plain", `Wrote ${file}`)),
    ...kept.map((file) => paint("plain", `Kept ${file} as it is.`)),
    "Start the hub with `autoloop up` or `autoloop service install`, then run `autoloop try`.",
  ]);
};
