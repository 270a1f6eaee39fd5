/** What rules.json may hold. `autoloop rules schema` prints this, and schema/rules.schema.json is its copy. */

import { isZone } from "../../host/zones.js";
import { cronFault } from "../cron.js";
import {
  anything,
  either,
  flag,
  list,
  matching,
  nothing,
  number,
  object,
  oneOf,
  quoted,
  type Read,
  record,
  type Shape,
  tested,
} from "./shape.js";

// biome-ignore lint/suspicious/noControlCharactersInRegex: no process can be given a NUL
const text = matching(/^\s*[^\s\x00][^\x00]*$/, "some text");
const ID = /^[a-z][a-z0-9-]*$/;
const id = matching(ID, "an id: a lower-case letter, then a-z 0-9 or -");
const agentId = matching(ID, 'an adapter such as "claude", or a key of "agents", where a command is given');
const workerName = matching(/^\w[\w.-]{0,63}$/, "a worker's name: up to 64 letters, digits, dots and dashes");
const texts = either("a text or a list of texts", text, list(text));
const count = number("integer", 1, 1_000_000, "a whole number from 1 to 1000000");
const dollars = number("number", 0.0001, 1_000_000, "an amount of dollars above 0");
const cap = (limit: Shape<number>) => either(`${limit.expected}, or null for no cap`, limit, nothing);
const duration = matching(/^(?:\d+(?:\.\d+)?(?:ms|[smhd]) ?)+$/, 'a duration with its unit, such as "30s" or "1h30m"');
const cwd = matching(/^(?:~[\\/]|\/|[A-Za-z]:[\\/]|\\\\).*$/, "a folder that starts with ~/ or /");
const eventType = matching(/^[a-z][a-z0-9_.-]{0,63}$/, "a type such as issue.fixed");
const types = list(matching(/^(?:\*|[a-z][a-z0-9_.-]{0,63}(?:\.\*)?)$/, "a type in lower case, a prefix.* or *"));
const timezone = tested(text, (name) =>
  isZone(name) ? null : `${quoted(name)} is not a time zone. Use an IANA name, such as "Europe/Paris".`,
);
const cron = tested(text, (value) => {
  const fault = cronFault(value);
  return fault && `${quoted(value)} cannot be a schedule: ${fault}.`;
});
const newer: [Shape<unknown>, string] = [anything, "A newer field of Agent Autoloop. It has no effect here."];

const source = object(
  {
    name: [text, "Shown to people and agents."],
    adapter: [id, "Reads its webhooks: github, gitlab or a plugin."],
    trusted: [list(text), "The senders whose events may start work; * is anyone."],
  },
  "name",
);

const channel = object(
  {
    name: [text, "Shown to people."],
    answerers: [list(text, 0), "The users who may answer there. Default: anyone."],
    links: [flag, "Whether its cards carry a link that answers them."],
  },
  "name",
);

const agent = object(
  {
    name: [text, "Shown to people."],
    worker: [workerName, "In a fleet, the worker that runs it. One machine serves every name."],
    use: [id, "An adapter (such as claude or codex), command, or a plugin."],
    command: [list(text), "An argument list, with {prompt}, {context}, {cwd}, {model} and {effort} filled in."],
    program: [text, "Replaces the adapter's executable."],
    model: [text, "Default: the agent's own."],
    effort: [text, "Reasoning effort."],
    tier: [text, "Service tier."],
    access: [oneOf("read", "edit", "full"), "Default: edit."],
    timeout: [number("integer", 1, 35_000, "whole minutes from 1 to 35000"), "In minutes. Default: 180."],
    maxActive: [count, "The most of its jobs at once."],
  },
  "name",
  "use",
);

const budget = object({
  job: [cap(dollars), "Dollars a job. Default: the file's, else 20."],
  day: [cap(dollars), "Dollars a day. Default for all rules together: 50."],
  jobsPerDay: [cap(count), "Default for all rules together: 200, not counting scripts."],
});

const when = object({
  source: [id, "Default: local, which `autoloop emit` sends as."],
  types: [types, "Exact types, prefix.* or *."],
  filter: [record(text, texts), "Each named field must match one of its patterns, in which * is any text."],
  cron: [cron, "Minute, hour, day of the month, month, day of the week."],
  timezone: [timezone, "For cron. Default: the file's."],
});

const retry = object({
  tries: [count, "Attempts in all. Default: 10."],
  firstPause: [duration, "It doubles each time. Default: 5m."],
  longestPause: [duration, "Default: 1h."],
});

const approval = object({
  title: [text, "The card's title."],
  deadline: [duration, "Unanswered for this long, the job is not run."],
  remind: [duration, "Unanswered for this long, the card is sent again."],
});

const rule = object(
  {
    name: [text, "Unique. Threads, timers and pauses go by it."],
    when: [when, "Events by source and type, or a schedule."],
    to: [agentId, "A key of agents, or an adapter's name."],
    fallback: [
      either("an agent's id, or a list of them", id, list(id)),
      "Take its jobs, in this order, while that agent cannot.",
    ],
    cwd: [cwd, "The folder to work in."],
    worker: [workerName, "In a fleet, the worker that does its jobs. Default: its agent's, or any that can."],
    skill: [text, "A skill for the agent to load."],
    prompt: [text, "What to do."],
    title: [matching(/^[\p{L}\p{N}]\S*$/u, "one word that starts with a letter or digit"), "The prompt's first line."],
    group: [text, "Rules of a group share its slots. Default: the rule's name."],
    parallel: [count, "Makes each subject a thread, and runs this many of the group at once."],
    maxActive: [count, "The most of its jobs at once."],
    resume: [flag, "Whether a new event continues the thread's conversation."],
    tell: [oneOf("always", "needed", "never"), "When to send a notice. Default: needed."],
    emits: [
      object({ source: [id, "They come from this source."], types: [types, "The types allowed."] }, "source", "types"),
      "The events that its receipts may send.",
    ],
    channels: [list(id), "Where its cards go. Default: defaultChannels."],
    tags: [list(text, 0), "Labels, shown with the rule."],
    priority: newer,
    debounce: [duration, "A job waits until its thread has been quiet this long."],
    budget: [budget, "Caps for this rule."],
    retry: [either("a number of tries, or an object", count, retry), "For failures that may pass."],
    approve: [either("true, false or an object", flag, approval), "A person must approve each job before it starts."],
    sandbox: [oneOf("auto", "on", "off"), "Default: auto, which also confines a command that outside events start."],
    writable: [list(cwd), "More folders that its jobs may write in the sandbox."],
    preset: [text, "Runs this preset."],
    chain: [texts, "Runs this chain, or these presets in turn."],
    plan: [text, "Runs this plan file, relative to cwd."],
    check: [either("a command, a list of them, or true", text, list(text), flag), "true is the project's own tests."],
    review: [oneOf("auto", "each", "off"), "Whether a fresh agent reviews the work."],
    reviewer: [id, "The agent that reviews. Default: the one that works."],
    escalate: [texts, "Models of its agent. Each rejected claim moves the work to the next."],
    protect: [texts, "Paths that may not change."],
    worktree: [flag, "Works on a branch, in a worktree of its own."],
    automerge: [flag, "Merges verified work from its worktree."],
    onVerified: [
      object({ source: [id, "Default: local."], type: [eventType, "The event's type."] }, "type"),
      "The event that the engine sends when a job ends verified.",
    ],
  },
  "name",
  "when",
  "to",
  "cwd",
);

const elsewhere = object(
  {
    name: [text, "Unique, also against rules."],
    source: [id, "The source that it reports as."],
    to: [agentId, "The agent that takes its answers."],
    cron: [cron, "When the other program runs it."],
    where: [text, "The other program."],
    cwd: [cwd, "Where an answer's job works."],
    skill: [text, "For an answer's job."],
    prompt: [text, "For an answer's job."],
  },
  ...(["name", "source", "to", "cron", "where"] as const),
);

export const rulesFile = object(
  {
    $schema: [text, "For editors."],
    timezone: [timezone, "For schedules and daily caps. Default: the system's."],
    askFirst: [list(text, 0), "What agents are told to ask about before they do it."],
    sources: [record(id, source), "Where events come from. Without it, each source that a rule names exists."],
    channels: [record(id, channel), "Where cards go. Their addresses are in config.json."],
    defaultChannels: [list(id), "Default: every channel."],
    agents: [record(id, agent), "Agents and scripts, with their settings."],
    rules: [list(rule, 0), "Every rule that matches an event takes it."],
    elsewhere: [list(elsewhere, 0), "Jobs that another program schedules."],
    budget: [budget, "Caps for all rules together."],
    workerOffline: newer,
    policy: newer,
    people: newer,
  },
  "rules",
);

export type RulesFile = Read<typeof rulesFile>;

export const RULES_SCHEMA = {
  $schema: "http://json-schema.org/draft-07/schema#",
  title: "autoloop rules.json",
  ...rulesFile.schema,
};
