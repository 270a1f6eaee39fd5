/** What a program needs to know to drive autoloop. */
import { version } from "../../host/package.js";
import { FORMAT_VERSION } from "../../journal/migrations.js";
import { isOnlyAHeading, listedCommands } from "../families.js";
import { printJson, report } from "../output.js";
import { columns } from "../screens/words.js";
import type { Handler } from "../table.js";
import { flagRow } from "./help.js";

const EXIT_CODES = {
  0: "done; a run is verified or unverified",
  1: "bad input",
  2: "the environment is broken; a run has failed",
  3: "a run needs review or was stopped; `verify` did not confirm",
  4: "a run is parked on a question or a login",
  130: "Ctrl+C",
};

const ENV = {
  AUTOLOOP_HOME: "the folder of the journal and transcripts (default: ~/.autoloop)",
  AUTOLOOP_DATABASE_URL: "puts the journal on PostgreSQL, which several machines can share",
  AUTOLOOP_DATABASE_URL_FILE: "a file that holds that URL",
  AUTOLOOP_PROJECT_DIR: "stands in for the current folder in commands that only read",
  AUTOLOOP_CONFIG: "the user's settings for presets (default: ~/.config/autoloop/config.toml)",
  AUTOLOOP_DEBUG: "adds the stack to an error",
  AUTOLOOP_KEEP_AWAKE: "0 lets the machine sleep while a run is at work",
  NO_COLOR: "turns colour off",
};

const OUTPUT = {
  stdout: "results; with --json, exactly one JSON value",
  stderr: "errors, warnings, word that a list was cut and, with --json, progress",
  errors: "with --json, also {error: {code, message, next}} on stdout",
};

const commandsToRun = () => listedCommands().filter((row) => !isOnlyAHeading(row.name));

// Free text takes no flags, but a subcommand that takes it reads --json for itself.
export const capabilitiesCommand: Handler = () =>
  void printJson({
    name: "autoloop",
    version,
    contract_version: 1,
    journal_contract_version: FORMAT_VERSION,
    exit_codes: EXIT_CODES,
    env: ENV,
    output_contract: OUTPUT,
    commands: commandsToRun().map(({ name, summary, usage, flags, verbatim, reads }) => {
      return {
        name,
        summary,
        json: !verbatim || name.includes(" "),
        mutating: !reads,
        usage,
        flags: flags.map((flag) => `--${flag}`),
      };
    }),
  });

export const robotDocsCommand: Handler = (_, flags) => {
  const commands = commandsToRun();
  const sections = {
    "A usual session": [
      ["autoloop triage --json", "where things stand, and what to do next"],
      ['autoloop run "goal" --json', "works until it is done; read `outcome`, and `next` if it is not verified"],
      ["autoloop loops show RUN --json", "one run; a unique prefix of its id will do"],
      ['autoloop answer CARD --text "..." --json', "after exit code 4; `questions` has the card"],
    ],
    Output: Object.entries(OUTPUT),
    "Exit codes": Object.entries(EXIT_CODES),
    Variables: Object.entries(ENV),
    Flags: [...new Set(commands.flatMap((row) => row.flags))].sort().map((name) => flagRow(name)),
  };
  const lines = [
    `# autoloop ${version}`,
    "",
    "It runs a coding agent until the work is proven done. Only `verified` means that it ran a check and saw it pass.",
    "Without a terminal it never prompts. Inside a round, commands that steer a run are refused.",
    "",
    "## Commands (* changes something)",
    ...commands.flatMap(({ name, usage, summary, flags, reads }) => [
      `  ${`autoloop ${name} ${usage}`.trim()}${reads ? "" : " *"}`,
      `      ${summary}${flags.length > 0 ? `; takes --${flags.join(" --")}` : ""}`,
    ]),
    ...Object.entries(sections).flatMap(([heading, rows]) => ["", `## ${heading}`, ...columns(rows, "  ")]),
  ];
  return report({ handbook: lines.join("\n") }, flags, () => lines);
};
