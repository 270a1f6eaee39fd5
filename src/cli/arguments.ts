import { badInput } from "../host/errors.js";
import { didYouMean } from "../host/suggest.js";
import { COMMANDS, type Command, FLAGS, type Flag, type FlagName, type Flags } from "./table.js";

const EVERYWHERE: FlagName[] = ["json", "help", "version"];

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
  const next = didYouMean(
    name,
    listed,
    'To work on a goal, use: autoloop run "goal". `autoloop help` lists the commands.',
  );
  throw badInput("unknown_command", `Unknown command "${name}".`, next);
}

/** Flags count wherever they stand. A word with a space in it is text, even if it starts with a dash. */
export function parseArguments(argv: string[]): { command: Command; words: string[]; flags: Flags } {
  const { words, given } = split(argv);
  const flags: Record<string, string | string[] | true> = {};
  for (const { name, value } of given) {
    flags[name] = value !== true && "repeats" in FLAGS[name] ? [...((flags[name] as string[]) ?? []), value] : value;
  }
  const [first = "help", ...rest] = words;
  const [name, own] = /\s/.test(first) || first === "" ? ["run", words] : [first, rest];
  if (flags.version) return { command: commandNamed("version"), words: [], flags };
  if (flags.help) return { command: commandNamed("help"), words: words.length > 0 ? [name] : [], flags };

  const command = commandNamed(name);
  const stray = given.find((flag) => !command.flags.includes(flag.name) && !EVERYWHERE.includes(flag.name));
  if (stray && words.length === 0)
    throw badInput("no_command", "There is no goal.", 'Use: autoloop run "goal" [flags]');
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
  const given: { name: FlagName; value: string | true }[] = [];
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

function readValue(name: FlagName, attached: string | undefined, queue: string[]): string | true {
  const flag: Flag = FLAGS[name];
  if (!flag.value) {
    if (attached === undefined) return true;
    throw badInput("bad_value", `--${name} takes no value.`, `Use plain --${name}.`);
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
