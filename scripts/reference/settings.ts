import { duration as timeWords } from "../../src/core/format.js";
import { KEYS } from "../../src/workflows/preset/keys.js";
import { duration } from "../../src/workflows/values.js";
import { code, table } from "./markdown.ts";
import { MEANINGS } from "./meanings.ts";

function keyRow([name, { schema, default: value, setting, unused }]: [string, (typeof KEYS)[keyof typeof KEYS]]) {
  const meaning = unused ? `no effect, as ${unused}. Another value draws a warning` : MEANINGS[name];
  if (!meaning) throw new Error(`Say what ${name} means, in scripts/reference/meanings.ts.`);
  const shown = value === undefined ? "" : code(schema === duration ? timeWords(value) : String(value));
  return [code(name), shown, setting ? "✓" : "", meaning];
}

export function settingsReference(): string[] {
  const gone = Object.keys(MEANINGS).filter((name) => !Object.hasOwn(KEYS, name));
  if (gone.length > 0) throw new Error(`scripts/reference/meanings.ts explains keys that are gone: ${gone}.`);
  return [...Map.groupBy(Object.entries(KEYS), ([name]) => name.split(".")[0])].flatMap(([section, keys]) => [
    `### ${section}`,
    table(["Key", "Default", "Goals", "Meaning"], keys.map(keyRow)),
  ]);
}
