import { type AutocompleteProvider, CombinedAutocompleteProvider } from "@earendil-works/pi-tui";
import type { Place } from "../../api/drive/options.js";
import { listSkills } from "../../builtin/context/skills.js";
import { plain } from "./blocks.js";
import { SLASH_COMMANDS } from "./slash.js";

/** Commands after `/`, skills after `$`, and paths at Tab. */
export function completer({ dir, env }: Place): AutocompleteProvider {
  const commands = SLASH_COMMANDS.flatMap(({ names: [name], help }) => (help ? [{ name, description: help }] : []));
  const usual = new CombinedAutocompleteProvider(commands, dir);
  const skillsFrom = (prefix: string) => ({
    prefix,
    items: listSkills(dir, env)
      .map(({ name, description }) => ({ value: `$${name} `, label: name, description: plain(description) }))
      .filter(({ value }) => value.startsWith(prefix)),
  });
  return {
    triggerCharacters: ["$"],
    async getSuggestions(lines, ...rest) {
      const text = lines.join("\n");
      const found = /^\$\S*$/.test(text) ? skillsFrom(text) : await usual.getSuggestions(lines, ...rest);
      // A file's name may hold an escape too.
      const items = found?.items.filter(({ value, label }) => plain(value + label) === value + label) ?? [];
      return found && items.length > 0 ? { ...found, items } : null;
    },
    applyCompletion: (...given) => usual.applyCompletion(...given),
    shouldTriggerFileCompletion: (...given) => usual.shouldTriggerFileCompletion(...given),
  };
}
