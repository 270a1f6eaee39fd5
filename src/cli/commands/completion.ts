/** Each shell's script only passes the words typed so far to `__complete`, so it never goes out of date. */
import { presets } from "../../api/presets/presets.js";
import { loops } from "../../api/runs/status.js";
import { badInput } from "../../host/errors.js";
import { didYouMean } from "../../host/suggest.js";
import { choicesIn, listedCommands, membersOf } from "../families.js";
import { print, report } from "../output.js";
import { COMMANDS, FLAGS, type Flag, type FlagName, type Handler } from "../table.js";

const SCRIPTS: Record<string, string> = {
  bash: `# Add to ~/.bashrc: eval "$(autoloop completion bash)"
_autoloop() {
  local word
  COMPREPLY=()
  while IFS= read -r word; do COMPREPLY+=("$word"); done < <(autoloop __complete "\${COMP_WORDS[@]:0:COMP_CWORD+1}" 2>/dev/null)
}
complete -o default -F _autoloop autoloop`,
  zsh: `# Add to ~/.zshrc, after compinit: eval "$(autoloop completion zsh)"
_autoloop() {
  local -a found=(\${(f)"$(autoloop __complete "\${(@)words[1,CURRENT]}" 2>/dev/null)"})
  if (( $#found )); then compadd -a found; else _files; fi
}
compdef _autoloop autoloop`,
  fish: `# Add to ~/.config/fish/config.fish: autoloop completion fish | source
function __autoloop_complete
  set -l last (commandline -ct)
  set -l found (autoloop __complete (commandline -opc) "$last" 2>/dev/null)
  if set -q found[1]; printf '%s\\n' $found; else; __fish_complete_path "$last"; end
end
complete -c autoloop -f -a '(__autoloop_complete)'`,
};

export const completionCommand: Handler = ([shell = ""], flags) => {
  const script = Object.hasOwn(SCRIPTS, shell) && SCRIPTS[shell];
  if (script) return report({ shell, script }, flags, () => [script]);
  const shells = Object.keys(SCRIPTS);
  throw badInput(
    "bad_value",
    `There is no completion for "${shell}".`,
    didYouMean(shell, shells, `Use one of: ${shells.join(", ")}.`),
  );
};

/** A shell inserts these as they are, so only plain words are offered. */
export const completeCommand: Handler = async ([, ...words]) => {
  // Bash makes a word of the = in --flag=value.
  const typed = words.pop()?.replace(/^=$/, "") ?? "";
  const offered = await candidates(
    words.filter((word) => word !== "="),
    typed,
  );
  print([...new Set(offered)].filter((word) => word.startsWith(typed) && /^[\w.-]+$/.test(word)));
};

const flagSpelled = (word = "") =>
  (Object.entries(FLAGS) as [FlagName, Flag][]).find(
    ([name, { short, aliases = [] }]) =>
      word === `-${short}` || [name, ...aliases].some((long) => word === `--${long}`),
  )?.[1];

async function candidates(before: string[], typed: string): Promise<string[]> {
  const awaited = flagSpelled(before.at(-1))?.value;
  if (awaited) return valuesFor(awaited);
  const words = before.filter((word, at) => !word.startsWith("-") && !flagSpelled(before[at - 1])?.value);
  if (words[0] === "help") words.shift();
  const name = [words.slice(0, 2).join(" "), words[0] ?? ""].find((name) => Object.hasOwn(COMMANDS, name));
  // Any other first word is a preset's name or a goal.
  const command = COMMANDS[name ?? "run"];
  if (typed.startsWith("-")) return [...(command?.flags ?? []), "json", "help"].map((flag) => `--${flag}`);
  if (words.length === 0)
    return [...listedCommands().map((row) => row.name.replace(/ .*/, "")), ...(await presetNames())];
  const members = words.length === 1 ? membersOf(words[0] ?? "") : [];
  const isFirst = words.join(" ") === name;
  return [...members, ...(isFirst ? await valuesFor(command?.usage ?? "") : [])];
}

const presetNames = async () => (await presets()).map(({ name }) => name);

/** What may stand first in a usage, or be a flag's value. */
async function valuesFor(usage: string): Promise<string[]> {
  if (/^\[?RUN\b/.test(usage)) return (await loops({ all: true })).map(({ run_id }) => run_id);
  return /^\[?PRESET\b|^NAME\|DIR$/.test(usage) ? presetNames() : choicesIn(usage);
}
