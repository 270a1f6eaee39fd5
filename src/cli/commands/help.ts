import { version } from "../../host/package.js";
import { commandNamed } from "../arguments.js";
import { report } from "../output.js";
import { COMMANDS, FLAGS, type Flag, type Handler } from "../table.js";

function columns(rows: [string, string][]): string[] {
  const width = Math.max(...rows.map(([left]) => left.length));
  return rows.map(([left, right]) => `  ${left.padEnd(width)}  ${right}`);
}

export const helpCommand: Handler = (words, flags) => {
  const name = words.join(" ");
  if (name === "") {
    const commands = Object.entries(COMMANDS).flatMap(([name, { usage, summary }]) =>
      summary ? [{ name, usage, summary }] : [],
    );
    return report({ commands }, flags, () => [
      "autoloop runs a coding agent unattended until the work is proven done.",
      "",
      '  autoloop run "Fix the login bug"',
      "",
      "Commands:",
      ...columns(commands.map(({ name, usage, summary }) => [`${name} ${usage}`, summary])),
      "",
      "With no command it asks what to do or, given Loopy's flags, runs a plan: see `autoloop help loopy`.",
      "Exit codes: 0 verified or unverified, 1 bad input, 2 failed, 3 needs review or stopped, 4 waiting.",
    ]);
  }
  const { usage, summary, flags: own, verbatim, moreFlags } = commandNamed(name);
  const listed = (verbatim ? [] : [...own, "json" as const]).map((name): Flag & { name: string } => ({
    name,
    ...FLAGS[name],
  }));
  const spelled = ({ name, short, value, repeats }: (typeof listed)[number]) =>
    `${short ? `-${short}, ` : ""}--${name}${value ? ` ${value}` : ""}${repeats ? " ..." : ""}`;
  return report({ name, usage, summary, flags: listed }, flags, () => [
    `autoloop ${name} ${usage}`,
    ...(summary ? [`  ${summary}`] : []),
    ...(listed.length > 0 ? ["", "Flags:", ...columns(listed.map((flag) => [spelled(flag), flag.help]))] : []),
    ...(moreFlags ? ["", `It also takes the flags in \`autoloop help ${moreFlags}\`. A switch takes =false.`] : []),
  ]);
};

export const versionCommand: Handler = (_, flags) => report({ version }, flags, () => [version]);
