/** Running the hub, and acting on its jobs and cards. */
import { ANY, type Command, type Flag } from "./row.js";

export const HUB_FLAGS = {
  subject: { value: "TEXT", help: "what it is about, such as an issue's number" },
  summary: { value: "TEXT", help: "one line for the agent to read" },
  detail: { value: "TEXT", help: "more for the agent to read" },
  link: { value: "URL", help: "where it happened" },
  id: { value: "ID", help: "an event whose id has been seen is not taken again (default: a new one)" },
  source: { value: "SOURCE", help: "send as this source (default: config.json's, or local)" },
  key: { value: "KEY", help: "send as the source that owns this key" },
  task: { value: "NAME", help: "the job of `elsewhere`, in rules.json, that is speaking" },
  before: { value: "N", help: "only rounds with a lower number" },
  until: { value: "TIME", help: "a time such as 2030-01-31T09:00, or a duration such as 2h" },
  since: { value: "TIME", help: "a time such as 2030-01-31T09:00, or how long ago, such as 2h" },
} satisfies Record<string, Flag>;

export const hubActions = () => import("../commands/hub-actions.js");
export const hubViews = () => import("../commands/hub-views.js");

const pause: Command = {
  usage: "RULE",
  summary: "start no more rounds of a rule",
  words: [1, ANY],
  flags: ["message", "until"],
  load: async () => (await hubActions()).pauseCommand,
};

const replay: Command = {
  usage: "RULE --since TIME",
  summary: "take up the events that a rule skipped or could not start on",
  words: [1, ANY],
  flags: ["since"],
  load: async () => (await hubActions()).replayCommand,
};

export const HUB_COMMANDS: Record<string, Command> = {
  up: {
    usage: "",
    summary: "run the hub: start agents on the schedules and events of rules.json",
    words: [0, 0],
    flags: ["port"],
    load: async () => (await import("../commands/up.js")).upCommand,
  },
  try: {
    usage: "",
    summary: "have your agent ask you a question, exit, and go on with your answer",
    words: [0, 0],
    flags: ["agent", "agent-arg", "model", "sandbox", "plain"],
    load: async () => (await import("../commands/try.js")).tryCommand,
  },
  why: {
    usage: "ROUND|RUN",
    summary: "what led to a round of the hub, or to a run's outcome",
    words: [1, 1],
    flags: [],
    reads: true,
    load: async () => (await import("../commands/why.js")).whyCommand,
  },
  resolve: {
    usage: "CARD REASON",
    summary: "close a card of the hub, and wake nobody",
    words: [2, ANY],
    flags: [],
    load: async () => (await hubActions()).resolveCommand,
  },
  tell: {
    usage: "KEY < TEXT",
    summary: "send yourself a notice, once for each key",
    words: [1, 1],
    flags: ["task", "text"],
    load: async () => (await hubActions()).tellCommand,
  },
  rules: {
    usage: "",
    summary: "list the hub's rules",
    words: [0, ANY],
    flags: [],
    reads: true,
    load: async () => (await hubViews()).rulesCommand,
  },
  "rules run": {
    usage: "RULE",
    summary: "start a round of a rule now",
    words: [1, ANY],
    flags: ["subject", "message"],
    load: async () => (await hubActions()).runRuleCommand,
  },
  "rules pause": pause,
  "rules resume": {
    usage: "RULE",
    summary: "end a rule's pause",
    words: [1, ANY],
    flags: [],
    load: async () => (await hubActions()).resumeRuleCommand,
  },
  "rules replay": replay,
  pause,
  replay,
};
