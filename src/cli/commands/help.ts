import { version } from "../../host/package.js";
import { commandNamed } from "../arguments.js";
import { isOnlyAHeading, listedCommands, membersOf, unknownMember } from "../families.js";
import { type Paint, report } from "../output.js";
import { columns } from "../screens/words.js";
import { COMMANDS, FLAGS, type Flag, type FlagName, type Handler } from "../table.js";

/** Headings for first words. One that is under none is still listed, at the end. */
export const SECTIONS = {
  "Start work": "run plan chain chat resume demo",
  "See how it is going": "status report dashboard why loops diff inspect stats triage",
  Steer: "answer guide hint stop holds control rewind undo verify",
  "Work on schedules and events": "try up rules check emit runs resolve pause replay key channels service worker",
  "Set up and tidy": "init list preset config hooks doctor worktree backup restore journal completion help",
  "For agents and scripts": "ask tell task memory mcp skill mock wiki capabilities robot-docs",
};
const WIDEST_MEMBERS = 50;

export const headingOf = (name = "") =>
  Object.entries(SECTIONS).find(([, words]) => words.split(" ").includes(name))?.[0] ?? "More";

/** One line for each first word, with its second words after its summary. */
function overviewLines(paint: Paint): string[] {
  const placed = Object.values(SECTIONS).flatMap((words) => words.split(" "));
  const known = [...new Set(listedCommands().map(({ name }) => name.replace(/ .*/, "")))];
  const names = [...placed.filter((name) => known.includes(name)), ...known.filter((name) => !placed.includes(name))];
  const lines = columns(
    names.map((name) => {
      const members = membersOf(name);
      const summary = COMMANDS[name]?.summary ?? COMMANDS[`${name} ${members[0]}`]?.summary ?? "";
      const listed =
        members.join("|").length > WIDEST_MEMBERS ? `${members.slice(0, 4).join("|")}|...` : members.join("|");
      return [name, listed ? `${summary} ${paint("dim", `(${listed})`)}` : summary];
    }),
    "    ",
  );
  const sections = Map.groupBy(lines, (_, at) => headingOf(names[at]));
  return [...sections].flatMap(([heading, rows]) => ["", paint("bold", `  ${heading}`), ...rows]);
}

export function flagRow(name: FlagName, own?: Partial<Flag>): [spelling: string, help: string] {
  const { short, value, repeats, help }: Flag = { ...FLAGS[name], ...own };
  return [`${short ? `-${short}, ` : ""}--${name}${value ? ` ${value}` : ""}${repeats ? " ..." : ""}`, help];
}

export const helpCommand: Handler = (words, flags) => {
  const name = words.join(" ");
  const commands = listedCommands()
    .filter((row) => name === "" || row.name.startsWith(`${name} `))
    .map(({ name, usage, summary }) => ({ name, usage, summary }));
  if (name === "") {
    return report({ commands }, flags, (_, paint) => [
      "autoloop runs a coding agent unattended until the work is proven done.",
      "",
      '  autoloop run "Fix the login bug"',
      "",
      "Commands:",
      ...overviewLines(paint).slice(1),
      "",
      "`autoloop help COMMAND` shows its flags and subcommands.",
      "With no command it asks what to do or, given Loopy's flags, runs a plan: see `autoloop help loopy`.",
      "Exit codes: 0 verified or unverified, 1 bad input, 2 failed, 3 needs review or stopped, 4 waiting.",
    ]);
  }
  const [first = "", second] = words;
  if (second && !Object.hasOwn(COMMANDS, name) && membersOf(first).length > 0) throw unknownMember(first, second);
  const isBare = isOnlyAHeading(name);
  const {
    usage,
    summary,
    flags: own,
    verbatim,
    moreFlags,
    ownFlags = {},
  } = isBare
    ? { ...commandNamed("help"), usage: "...", summary: COMMANDS[name]?.summary ?? null, verbatim: true }
    : commandNamed(name);
  const listed = verbatim ? [] : [...own, "json" as const];
  const value = {
    name,
    usage,
    summary,
    flags: listed.map((name) => ({ name, ...FLAGS[name], ...ownFlags[name] })),
    commands,
  };
  const section = (heading: string, rows: string[][]) => (rows.length > 0 ? ["", heading, ...columns(rows, "  ")] : []);
  return report(value, flags, () => [
    `autoloop ${name} ${usage}`.trim(),
    ...(summary ? [`  ${summary}`] : []),
    ...section(
      "Flags:",
      listed.map((name) => flagRow(name, ownFlags[name])),
    ),
    ...section(
      "Subcommands:",
      commands.map((row) => [`${row.name} ${row.usage}`, row.summary]),
    ),
    ...(moreFlags ? ["", `It also takes the flags in \`autoloop help ${moreFlags}\`. A switch takes =false.`] : []),
  ]);
};

export { familyCommand } from "../families.js";

export const versionCommand: Handler = (_, flags) => report({ version }, flags, () => [version]);
