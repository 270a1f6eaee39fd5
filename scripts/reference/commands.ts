import { flagRow, headingOf, SECTIONS } from "../../src/cli/commands/help.js";
import { isOnlyAHeading, listedCommands } from "../../src/cli/families.js";
import { FLAGS, type Flag, type FlagName } from "../../src/cli/table.js";
import { EVERY_RUN } from "../../src/cli/tables/every-run.js";
import { code, table } from "./markdown.ts";

const commands = listedCommands().filter(({ name }) => !isOnlyAHeading(name));

function commandRow({ name, usage, summary, flags, moreFlags }: (typeof commands)[number]) {
  const startsRuns = EVERY_RUN.every((flag) => flags.includes(flag));
  const own = flags.filter((flag) => !startsRuns || !EVERY_RUN.includes(flag)).map((flag) => code(`--${flag}`));
  const shared = [
    startsRuns && "[those of every run](#flags-of-every-run)",
    moreFlags && "[Loopy's](migrating.md#settings)",
  ];
  return [code(`${name} ${usage}`.trim()), summary, [own.join(" "), ...shared].filter(Boolean).join(", ")];
}

function flagCells(name: FlagName, own?: Partial<Flag>, where = "") {
  const [spelling, help] = flagRow(name, own);
  const aliases = ({ ...FLAGS[name], ...own }.aliases ?? []).map((alias) => `--${alias}`);
  return [[spelling, ...aliases].map(code).join(", "), where + help];
}

/** A command that spells or means a flag in its own way adds a row. */
function otherFlagRows(name: FlagName) {
  const takers = commands.filter(({ flags }) => flags.includes(name));
  return [...Map.groupBy(takers, ({ ownFlags }) => JSON.stringify(ownFlags?.[name])).values()].flatMap((group) => {
    const own = group[0].ownFlags?.[name];
    if (own) return [flagCells(name, own, `in ${group.map((row) => code(row.name)).join(", ")}: `)];
    return EVERY_RUN.includes(name) ? [] : [flagCells(name)];
  });
}

export function commandReference(): string[] {
  const order = Object.values(SECTIONS).flatMap((words) => words.split(" "));
  const firstWord = ({ name }: { name: string }) => name.split(" ")[0];
  const rank = (row: { name: string }) => order.indexOf(firstWord(row)) + 1 || order.length + 1;
  const sections = Map.groupBy(
    commands.toSorted((a, b) => rank(a) - rank(b)),
    (row) => headingOf(firstWord(row)),
  );
  const everyFlag = [...new Set(commands.flatMap(({ flags }) => flags))].sort();
  return [
    ...[...sections].flatMap(([heading, rows]) => [
      `## ${heading}`,
      table(["Command", "What it does", "Flags"], rows.map(commandRow)),
    ]),
    "## Flags of every run",
    table(
      ["Flag", "Meaning"],
      EVERY_RUN.map((name) => flagCells(name)),
    ),
    "## Other flags",
    table(["Flag", "Meaning"], everyFlag.flatMap(otherFlagRows)),
  ];
}
