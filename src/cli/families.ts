/** Commands that share their first word, such as `control show` and `control guide`. */
import { badInput } from "../host/errors.js";
import { didYouMean } from "../host/suggest.js";
import { COMMANDS, type Handler } from "./table.js";

/** The rows that help shows. */
export const listedCommands = () =>
  Object.entries(COMMANDS).flatMap(([name, row]) => (row.summary ? { ...row, name, summary: row.summary } : []));

/** The second words that `family` takes. */
export const membersOf = (family: string) =>
  listedCommands().flatMap(({ name }) => (name.startsWith(`${family} `) ? name.slice(family.length + 1) : []));

/** It has members, and its own row, if any, offers nothing but them. */
export function isOnlyAHeading(name: string): boolean {
  const [members, usage = "..."] = [membersOf(name), COMMANDS[name]?.usage];
  return members.length > 0 && (usage === "..." || members.every((member) => choicesIn(usage).includes(member)));
}

export function unknownMember(family: string, word: string | undefined): Error {
  const members = membersOf(family);
  const all = `Use one of: ${members.join(", ")}.`;
  if (word === undefined) return badInput("bad_usage", `\`${family}\` needs more.`, all);
  return badInput("unknown_command", `\`${family}\` has no "${word}".`, didYouMean(word, members, all));
}

/** Reached only when the next word names no member. */
export const familyCommand =
  (name: string): Handler =>
  ([word]) => {
    throw unknownMember(name, word);
  };

/** The words that a usage or a flag's value offers, as in "auto|on|off". Capitals stand for the user's own. */
export const choicesIn = (usage = "") =>
  /^\[?([\w@-]+(?:\|[\w@-]+)+)/
    .exec(usage)?.[1]
    ?.split("|")
    .filter((word) => /^[a-z]/.test(word)) ?? [];
