// Compares runs of the check, command by command.
import { type CheckRun, testsOf } from "../checks/check.js";

export const commandsOf = ({ result }: CheckRun) =>
  result.parts.map((part) => ({ ...part, isGreen: part.status === "passed", tests: testsOf([part]) }));
export type CommandTests = ReturnType<typeof commandsOf>[number];

/** Each command that both runs reached, as it went in each. */
export function pairCommands(first: CheckRun | null, second: CheckRun): [CommandTests, CommandTests][] {
  const seconds = commandsOf(second);
  return (first ? commandsOf(first) : []).flatMap((one) => {
    const other = seconds.find(({ command }) => command === one.command);
    return other ? [[one, other] as [CommandTests, CommandTests]] : [];
  });
}

/** The exit code has the last word: a suite may print failures that it expects. */
export const failuresOf = ({ isGreen, tests }: CommandTests) => (isGreen ? [] : [...tests.failed, ...tests.broken]);

/** What fails in `run` and not in `other`: tests, files, and commands that name neither. */
export function extraFailures(run: CheckRun, other: CheckRun): string[] {
  const known = new Map(commandsOf(other).map((part) => [part.command, part]));
  return commandsOf(run).flatMap((part) => {
    const counterpart = known.get(part.command);
    const named = (of: CommandTests) => (failuresOf(of).length > 0 ? failuresOf(of) : [of.command]);
    const excused = new Set(counterpart?.status === part.status ? named(counterpart) : []);
    return part.isGreen ? [] : named(part).filter((id) => !excused.has(id));
  });
}

/** A plan item can be accepted while its check is red. */
export const noWorse = (run: CheckRun, other: CheckRun) => extraFailures(run, other).length === 0;

/** The id without the number that tells namesakes apart. */
export const unnumbered = (id: string) => id.replace(/ \(#\d+\)$/, "");

const JS_FILE = /^(?:\|[^|]+\| )?\S+\.[cm]?[jt]sx?(?= > )/;
const ID_SHAPES = [/\.py::/, /^\w+(\.\w+)+$/, /^\S+ > (Test|Example|Fuzz)/];
/** One command may start several runners, which their ids tell apart. Jest decides what to name file by file. */
const reporterOf = (id: string) => JS_FILE.exec(id)?.[0] ?? ID_SHAPES.findIndex((shape) => shape.test(unnumbered(id)));

/** Whether a test would be named if it passed. Where it would not, its absence says nothing against it. */
export function namesPass(before: CommandTests, now: CommandTests, filesAdded: boolean): (id: string) => boolean {
  // Jest names passes only while there is just one test file.
  const stillNamed = before.tests.passed.filter((id) => !(filesAdded && JS_FILE.test(id)));
  const reporters = new Set([...stillNamed, ...now.tests.passed].map(reporterOf));
  return (id) => reporters.has(reporterOf(id));
}
