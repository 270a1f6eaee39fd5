/** Every command and flag. Parsing, help and suggestions all read this. */

export type Flag = {
  /** The name of its value in help; a switch has none. */
  value?: string;
  short?: string;
  aliases?: string[];
  repeats?: true;
  help: string;
};

export const FLAGS = {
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
  notify: { value: "CMD", help: "run this when the run ends or needs you" },
  "max-iterations": { value: "N", short: "i", aliases: ["iterations"], help: "working rounds (default: 20)" },
  "add-iterations": { value: "N", help: "allow this many more rounds" },
  "max-cost": { value: "USD", aliases: ["budget"], help: "spend (default: 20)" },
  "max-runtime": { value: "TIME", help: "working time (default: 12h)" },
  "round-timeout": { value: "TIME", help: "time for one round (default: 60m)" },
  "idle-timeout": { value: "TIME", help: "silence from a streaming agent (default: 10m)" },
  "check-timeout": { value: "TIME", help: "time for one check command (default: 30m)" },
  run: { value: "RUN", help: "the run (default: the latest in this checkout)" },
  role: { value: "ROLE", help: "that role's call, such as reviewer" },
  text: { value: "TEXT", help: "answer in words" },
  all: { help: "include runs that have ended" },
  limit: { value: "N", help: "how many to list (default: 50)" },
  json: { help: "print one JSON value; progress goes to stderr" },
  help: { short: "h", help: "show help" },
  version: { short: "V", help: "show the version" },
} satisfies Record<string, Flag>;

export type FlagName = keyof typeof FLAGS;

export type Flags = {
  [Name in FlagName]?: (typeof FLAGS)[Name] extends { repeats: true }
    ? string[]
    : (typeof FLAGS)[Name] extends { value: string }
      ? string
      : true;
};

/** Returns the exit code; nothing means 0. */
export type Handler = (words: string[], flags: Flags) => Promise<number | undefined> | undefined;

export type Command = {
  usage: string;
  /** Null keeps it out of help. */
  summary: string | null;
  /** The fewest and the most words that it takes. */
  words: [number, number];
  flags: FlagName[];
  /** Its words are free text: nothing after the command's name is a flag. */
  verbatim?: true;
  load(): Promise<Handler>;
};

const ANY = Number.POSITIVE_INFINITY;
const AGENT: FlagName[] = ["agent", "agent-arg", "model", "sandbox"];
const LIMITS: FlagName[] = [
  "max-iterations",
  "max-cost",
  "max-runtime",
  "round-timeout",
  "idle-timeout",
  "check-timeout",
];

const driving = () => import("./commands/driving.js");
const history = () => import("./commands/history.js");
const listing = () => import("./commands/listing.js");
const signalling = () => import("./commands/signalling.js");
const steering = () => import("./commands/steering.js");

export const COMMANDS: Record<string, Command> = {
  run: {
    usage: '"goal" | @FILE | -',
    summary: "work on a goal until it is proven done",
    words: [0, ANY],
    flags: [...AGENT, "check", "protect", "review", "git-branch", "notify", ...LIMITS],
    load: async () => (await driving()).runCommand,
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
    flags: [...AGENT, ...LIMITS, "add-iterations"],
    load: async () => (await driving()).resumeCommand,
  },
  answer: {
    usage: "CARD [N]",
    summary: "answer a question with option N or --text, and go on",
    words: [1, 2],
    flags: ["text"],
    load: async () => (await driving()).answerCommand,
  },
  guide: {
    usage: "TEXT",
    summary: "add guidance to a run's later prompts",
    words: [1, ANY],
    flags: ["run"],
    load: async () => (await steering()).guideCommand,
  },
  stop: {
    usage: "[RUN]",
    summary: "stop a run, keeping its work",
    words: [0, 1],
    flags: [],
    load: async () => (await steering()).stopCommand,
  },
  status: {
    usage: "",
    summary: "what is running, what needs you, what finished",
    words: [0, 0],
    flags: [],
    load: async () => (await listing()).statusCommand,
  },
  loops: {
    usage: "[--all]",
    summary: "list runs",
    words: [0, 0],
    flags: ["all", "limit"],
    load: async () => (await listing()).loopsCommand,
  },
  diff: {
    usage: "[RUN] [ROUND]",
    summary: "what a run, or one round of it, changed",
    words: [0, 2],
    flags: [],
    load: async () => (await history()).diffCommand,
  },
  rewind: {
    usage: "RUN ROUND|undo [PATH...]",
    summary: "restore the files as after a round; 0 is the start",
    words: [2, ANY],
    flags: [],
    load: async () => (await import("./commands/rewind.js")).rewindCommand,
  },
  inspect: {
    usage: "prompt|output|journal [ROUND]",
    summary: "what an agent was told or printed, or a run's record",
    words: [1, 3],
    flags: ["run", "role"],
    load: async () => (await history()).inspectCommand,
  },
  emit: {
    usage: "EVENT [TEXT]",
    summary: "for an agent: signal its run",
    words: [1, ANY],
    flags: [],
    verbatim: true,
    load: async () => (await signalling()).emitCommand,
  },
  ask: {
    usage: "QUESTION [OPTION...]",
    summary: "for an agent: ask a person",
    words: [1, ANY],
    flags: [],
    verbatim: true,
    load: async () => (await signalling()).askCommand,
  },
  help: {
    usage: "[COMMAND]",
    summary: "show a command's flags",
    words: [0, 1],
    flags: [],
    load: async () => (await import("./commands/help.js")).helpCommand,
  },
  version: {
    usage: "",
    summary: null,
    words: [0, 0],
    flags: [],
    load: async () => (await import("./commands/help.js")).versionCommand,
  },
  "sdk-host": {
    usage: "",
    summary: null,
    words: [0, 0],
    flags: [],
    load: async () => (await import("./commands/sdk-host.js")).sdkHostCommand,
  },
};
