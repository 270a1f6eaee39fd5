import { badInput } from "../host/errors.js";
import { didYouMean } from "../host/suggest.js";
import { COMMANDS, type Command, FLAGS, type Flag, type FlagName, type Flags, LOOKS_LIKE_A_PLAN } from "./table.js";

const EVERYWHERE: FlagName[] = ["json", "help", "version", "no-color", "no-emoji"];

/** Loopy's commands that go by another name here, or by none. */
const ELSEWHERE = new Map([
  ["init", "Loopy's `init` is `autoloop plan init`."],
  ["reset", "Loopy's `reset` is `autoloop plan reset`."],
  [
    "add-judge",
    "Loopy's `add-judge` is not supported, as a reviewer is built in: --review each has it judge every item.",
  ],
]);

const SPELLINGS = new Map(
  (Object.entries(FLAGS) as [FlagName, Flag][]).flatMap(([name, { short, aliases = [] }]) =>
    [...[name, ...aliases].map((long) => `--${long}`), ...(short ? [`-${short}`] : [])].map(
      (spelling) => [spelling, name] as const,
    ),
  ),
);

export function commandNamed(name: string): Command {
  const command = Object.hasOwn(COMMANDS, name) ? COMMANDS[name] : undefined;
  if (command) return command;
  const listed = Object.keys(COMMANDS).filter((other) => COMMANDS[other]?.summary);
  const next =
    ELSEWHERE.get(name) ??
    didYouMean(name, listed, 'To work on a goal, use: autoloop run "goal". `autoloop help` lists the commands.');
  throw badInput("unknown_command", `Unknown command "${name}".`, next);
}

/** Flags with no command run a plan, as they do in Loopy. */
function route(words: string[], flags: Flags): [name: string, words: string[]] {
  const [first, second, ...rest] = words;
  const hasFlags = Object.keys(flags).some((name) => !EVERYWHERE.includes(name as FlagName));
  if (first === undefined) return [hasFlags ? "loopy" : flags.json ? "help" : "wizard", []];
  if (/\s/.test(first) || first === "") return ["run", words];
  if (hasFlags && LOOKS_LIKE_A_PLAN.test(first)) return ["loopy", words];
  return Object.hasOwn(COMMANDS, `${first} ${second}`) ? [`${first} ${second}`, rest] : [first, words.slice(1)];
}

/** Flags count wherever they stand. A word with a space in it is text, even if it starts with a dash. */
export function parseArguments(argv: string[]): { command: Command; words: string[]; flags: Flags } {
  const { words, given } = split(argv);
  const flags: Record<string, string | string[] | boolean> = {};
  for (const { name, value } of given) {
    flags[name] =
      typeof value === "string" && "repeats" in FLAGS[name] ? [...((flags[name] as string[]) ?? []), value] : value;
  }
  const [name, own] = route(words, flags);
  if (flags.version) return { command: commandNamed("version"), words: [], flags };
  if (flags.help)
    return { command: commandNamed("help"), words: words.length > 0 || name === "loopy" ? [name] : [], flags };

  const command = commandNamed(name);
  const known = [...command.flags, ...(COMMANDS[command.moreFlags ?? ""]?.flags ?? []), ...EVERYWHERE];
  const stray = given.find((flag) => !known.includes(flag.name));
  if (stray && words.length === 0)
    throw badInput("no_command", `--${stray.name} needs a command.`, "`autoloop help` lists them.");
  if (stray)
    throw badInput(
      "unknown_flag",
      `\`${name}\` has no flag --${stray.name}.`,
      `\`autoloop help ${name}\` lists its flags.`,
    );
  const [fewest, most] = command.words;
  if (own.length < fewest || own.length > most) {
    const problem = own.length < fewest ? `\`${name}\` needs more.` : `\`${name}\` has no use for "${own[most]}".`;
    throw badInput("bad_usage", problem, `Use: autoloop ${name} ${command.usage}`.trim());
  }
  return { command, words: own, flags };
}

function split(argv: string[]) {
  const words: string[] = [];
  const given: { name: FlagName; value: string | boolean }[] = [];
  const queue = [...argv];
  for (let word = queue.shift(); word !== undefined; word = queue.shift()) {
    const [, spelling, attached] = /^(--?[a-z][\w-]*)(?:=(.*))?$/is.exec(word) ?? [];
    if (word === "--") words.push(...queue.splice(0));
    else if (spelling === undefined) {
      words.push(word);
      const takesTheRest = words.length === 1 && COMMANDS[word]?.verbatim && !["--help", "-h"].includes(queue[0] ?? "");
      if (takesTheRest) words.push(...queue.splice(0));
    } else {
      const name = SPELLINGS.get(spelling);
      if (!name) {
        const next = didYouMean(
          spelling,
          [...SPELLINGS.keys()],
          "`autoloop help run` lists the flags; put -- before text that starts with a dash.",
        );
        throw badInput("unknown_flag", `Unknown flag ${spelling}.`, next);
      }
      given.push({ name, value: readValue(name, attached, queue) });
    }
  }
  return { words, given };
}

function readValue(name: FlagName, attached: string | undefined, queue: string[]): string | boolean {
  const flag: Flag = FLAGS[name];
  if (!flag.value) {
    if (attached === undefined) return true;
    if (/^(true|false)$/i.test(attached)) return attached.toLowerCase() === "true";
    throw badInput("bad_value", `--${name} cannot be "${attached}".`, `Use plain --${name}, or --${name}=false.`);
  }
  const swallowsFlag = name !== "agent-arg" && SPELLINGS.has(queue[0] ?? "");
  const value = attached ?? (swallowsFlag ? undefined : queue.shift());
  if (value === undefined) throw badInput("bad_value", `--${name} needs a value.`, `Use: --${name} ${flag.value}`);
  return value;
}

export function wholeNumber(word: string, what: string): number {
  if (/^#?\d{1,15}$/.test(word)) return Number(word.replace("#", ""));
  throw badInput("bad_value", `${what} cannot be "${word}".`, "Give a whole number.");
}
