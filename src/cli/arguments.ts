import { badInput } from "../host/errors.js";
import { checkoutTop } from "../host/path.js";
import { didYouMean } from "../host/suggest.js";
import { findPreset, listPresets } from "../workflows/preset/find.js";
import { listedCommands, membersOf, unknownMember } from "./families.js";
import { COMMANDS, type Command, FLAGS, type Flag, type FlagName, type Flags } from "./table.js";
import { LOOKS_LIKE_A_PLAN } from "./tables/plans.js";

const EVERYWHERE: FlagName[] = ["json", "help", "version", "no-color", "no-emoji"];

const DESIGN_ONE =
  "`autoloop init --preset NAME` writes a preset to edit, and `autoloop plan --prompt` has an agent divide the work.";

export const NO_SIGN_IN =
  "The built-in agent takes an API key. For a ChatGPT subscription, use `autoloop run --agent codex`.";

/** Commands and flags of other tools that go by another name here, or by none. */
const ELSEWHERE = new Map([
  ["reset", "Loopy's `reset` is `autoloop plan reset`."],
  ["add-judge", "A reviewer is built in: --review each has it judge every item."],
  ["kanban", "`autoloop plan FILE` works through a list of tasks, and `autoloop status` shows where they stand."],
  ["acp", "To drive autoloop from another program, use its SDK, or --json and --events."],
  ["join", "A machine joins the fleet with `autoloop worker`, given the hub's AUTOLOOP_DATABASE_URL."],
  ["add", "`autoloop rules add` installs a template. For a plugin, clone it into plugins/ in autoloop's home."],
  ["update", "Install the newer version with npm, then run `autoloop service install` if you use the service."],
  ["uninstall", "Use `autoloop service remove`, then `npm uninstall -g autoloop`. Your home folder is kept."],
  ["conformance", "`autoloop check` and `autoloop try` test this hub."],
  ["--login", NO_SIGN_IN],
  ["--logout", NO_SIGN_IN],
  ["--architect", DESIGN_ONE],
  ["--dynamic", DESIGN_ONE],
  ["--ultra", "For agents side by side use `autoloop plan`, or a preset with waves or stages."],
]);

/** These read `--` themselves: after a preset, what follows it is for the agent. */
const KEEP_DASHES = ["run", "chain run"];

/** Presets of `@mobrienv/autoloop` that are not bundled. The user may have their own of these names. */
const NOT_BUNDLED = new Map([
  ["autodebug", "`autofix` finds a bug's cause and fixes it."],
  ["autopreset", DESIGN_ONE],
  ["autoarchitect", DESIGN_ONE],
]);

export function refuseIfNotBundled(name: string): void {
  const instead = NOT_BUNDLED.get(name);
  if (instead) throw badInput("unknown_preset", `There is no preset "${name}".`, instead);
}

function refuseIfElsewhere(name: string, code: string): void {
  const instead = ELSEWHERE.get(name);
  if (instead) throw badInput(code, `\`${name}\` is not supported.`, instead);
}

type Spellings = Map<string, FlagName>;

const spellingsOf = (flags: Command["ownFlags"] = {}) =>
  (Object.entries(flags) as [FlagName, Partial<Flag>][]).flatMap(([name, { short, aliases = [] }]) =>
    [...[name, ...aliases].map((long) => `--${long}`), ...(short ? [`-${short}`] : [])].map(
      (spelling) => [spelling, name] as const,
    ),
  );

const SPELLINGS: Spellings = new Map(spellingsOf(FLAGS));

/** A command's own spellings count before its name too, so they are tried before it is known to be the command. */
function splitForCommand(argv: string[]) {
  const name = argv.find((word) => Object.hasOwn(COMMANDS, word) && COMMANDS[word]?.ownFlags);
  const own = name && split(argv, new Map([...SPELLINGS, ...spellingsOf(COMMANDS[name]?.ownFlags)]));
  return own && own.words[0] === name ? own : split(argv, SPELLINGS);
}

export function commandNamed(name: string): Command {
  const command = Object.hasOwn(COMMANDS, name) ? COMMANDS[name] : undefined;
  if (command) return command;
  refuseIfElsewhere(name, "unknown_command");
  refuseIfNotBundled(name);
  const [first = "", second] = name.split(" ");
  if (membersOf(first).length > 0) throw unknownMember(first, second);
  const names = [...listedCommands(), ...listPresets(here())].map((row) => row.name);
  const otherwise = 'To work on a goal, use: autoloop run "goal". `autoloop help` lists the commands.';
  throw badInput("unknown_command", `Unknown command "${name}".`, didYouMean(name, names, otherwise));
}

const here = () => ({ dir: process.cwd(), root: checkoutTop(process.cwd()), env: process.env });

/** Flags with no command run a plan, as they do in Loopy. A preset's name is short for `run` and that name. */
function route(words: string[], flags: Flags): [name: string, words: string[]] {
  const [first, second, ...rest] = words;
  const hasFlags = Object.keys(flags).some((name) => !EVERYWHERE.includes(name as FlagName));
  const namesPreset = (flags.preset ?? flags["preset-file"] ?? flags.chain) !== undefined;
  if (first === undefined) return [namesPreset ? "run" : hasFlags ? "loopy" : flags.json ? "help" : "wizard", []];
  if (/\s/.test(first) || first === "") return ["run", words];
  if (Object.hasOwn(COMMANDS, `${first} ${second}`)) return [`${first} ${second}`, rest];
  if (Object.hasOwn(COMMANDS, first)) return [first, words.slice(1)];
  if (membersOf(first).length > 0) return [words.slice(0, 2).join(" "), rest];
  if (hasFlags && !namesPreset && LOOKS_LIKE_A_PLAN.test(first)) return ["loopy", words];
  return namesPreset || findPreset(first, here(), "run") ? ["run", words] : [first, words.slice(1)];
}

/** Flags count wherever they stand. A word with a space in it is text, even if it starts with a dash. */
export function parseArguments(argv: string[]): { command: Command; words: string[]; flags: Flags } {
  const { words, given, afterDashes } = splitForCommand(argv);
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
      COMMANDS[`rules ${name}`]?.flags.includes(stray.name)
        ? `For the hub and its rules, use \`autoloop rules ${name}\`.`
        : `\`autoloop help ${name}\` lists its flags.`,
    );
  const [fewest, most] = command.words;
  if (own.length < fewest || own.length > most) {
    const problem = own.length < fewest ? `\`${name}\` needs more.` : `\`${name}\` has no use for "${own[most]}".`;
    throw badInput("bad_usage", problem, `Use: autoloop ${name} ${command.usage}`.trim());
  }
  const at = own.length - afterDashes;
  const keepsDashes = KEEP_DASHES.includes(name) && afterDashes > 0 && at >= 0;
  return { command, words: keepsDashes ? own.toSpliced(at, 0, "--") : own, flags };
}

function split(argv: string[], spellings: Spellings) {
  const words: string[] = [];
  const given: { name: FlagName; value: string | boolean }[] = [];
  const queue = [...argv];
  let afterDashes = 0;
  for (let word = queue.shift(); word !== undefined; word = queue.shift()) {
    const [, spelling, attached] = /^(--?[a-z][\w-]*)(?:=(.*))?$/is.exec(word) ?? [];
    if (word === "--") {
      afterDashes = queue.length;
      words.push(...queue.splice(0));
    } else if (spelling === undefined) {
      // Before its own flags are met, which are unknown too.
      if (words.length === 0) refuseIfElsewhere(word, "unknown_command");
      words.push(word);
      const takesTheRest = words.length === 1 && COMMANDS[word]?.verbatim && !["--help", "-h"].includes(queue[0] ?? "");
      if (takesTheRest) words.push(...queue.splice(0));
    } else {
      const name = spellings.get(spelling);
      if (!name) {
        refuseIfElsewhere(spelling, "unknown_flag");
        const next = didYouMean(
          spelling,
          [...spellings.keys()],
          "`autoloop help run` lists the flags; put -- before text that starts with a dash.",
        );
        throw badInput("unknown_flag", `Unknown flag ${spelling}.`, next);
      }
      // The id in `chat --resume=ID` is the command's word.
      const isWord = attached && name === "resume" && spellings !== SPELLINGS;
      if (isWord) queue.push(attached);
      given.push({ name, value: isWord ? true : readValue(name, attached, queue, spellings) });
    }
  }
  return { words, given, afterDashes };
}

function readValue(
  name: FlagName,
  attached: string | undefined,
  queue: string[],
  spellings: Spellings,
): string | boolean {
  const flag: Flag = FLAGS[name];
  if (!flag.value) {
    if (attached === undefined) return true;
    if (/^(true|false)$/i.test(attached)) return attached.toLowerCase() === "true";
    throw badInput("bad_value", `--${name} cannot be "${attached}".`, `Use plain --${name}, or --${name}=false.`);
  }
  const swallowsFlag = name !== "agent-arg" && spellings.has(queue[0] ?? "");
  const value = attached ?? (swallowsFlag ? undefined : queue.shift());
  if (value === undefined) throw badInput("bad_value", `--${name} needs a value.`, `Use: --${name} ${flag.value}`);
  return value;
}
