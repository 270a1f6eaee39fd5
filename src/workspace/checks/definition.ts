// The files, and parts of files, that say what a check runs.
import { isDeepStrictEqual } from "node:util";
import { parse as parseToml, stringify as stringifyToml } from "smol-toml";
import { viteTestSettings } from "../tests/source.js";
import { onlyAddsSettings, onlyAddsSteps } from "./additions.js";
import { argumentsOf, parseManifest, reachedScriptNames } from "./commands.js";

/** `restored` is the new file with the check's part put back. Without it, the whole file goes back. */
export type DefinitionChange = { what: string; onlyAdds: boolean; restored?: string };
/** An absent file is "". Returns null when the check's part is as it was. */
type Compare = (before: string, after: string, commands: string[]) => DefinitionChange | null;
type Table = Record<string, unknown>;
type Block = { key: string; text: string };

const RUNNER_SETTINGS = "runner settings changed";
const byPart =
  (part: (text: string) => unknown): Compare =>
  (before, after) =>
    isDeepStrictEqual(part(before), part(after)) ? null : { what: RUNNER_SETTINGS, onlyAdds: false };
const meaningfulLines = (text: string) =>
  text
    .split("\n")
    .map((line) => line.trim())
    .filter((line) => !/^(#|\/\/|$)/.test(line));

const valueAt = (table: unknown, path: string[]) =>
  path.reduce((value, key) => (value as Table | undefined)?.[key], table);

function setAt(table: Table, [key = "", ...rest]: string[], value: unknown): void {
  if (rest.length > 0) {
    if (typeof table[key] !== "object" || table[key] === null) table[key] = {};
    setAt(table[key] as Table, rest, value);
  } else if (value === undefined) delete table[key];
  else table[key] = value;
}

type Syntax = { parse(text: string): Table | null; print(table: Table): string };
const JSON_SYNTAX: Syntax = {
  parse: (text) => parseManifest(text || "{}"),
  print: (table) => `${JSON.stringify(table, null, 2)}\n`,
};
const TOML_SYNTAX: Syntax = {
  parse(text) {
    try {
      const table = parseToml(text.replace(/^\uFEFF/, ""), { integersAsBigInt: true });
      // The parser takes deeper nesting than the printer does.
      stringifyToml(table);
      return table;
    } catch {
      return null;
    }
  },
  print: (table) => `${stringifyToml(table, { numbersAsFloat: true })}\n`,
};

/** For a manifest in which only some keys belong to the check. */
function byKeys(
  { parse, print }: Syntax,
  keysOf: (before: Table, after: Table, commands: string[]) => string[][],
): Compare {
  return (beforeText, afterText, commands) => {
    const [before, parsed] = [parse(beforeText), parse(afterText)];
    if (!before) return null; // repairing a broken manifest is the work
    const after = parsed ?? {};
    const changed = keysOf(before, after, commands).filter(
      (path) => !isDeepStrictEqual(valueAt(before, path), valueAt(after, path)),
    );
    if (changed.length === 0) return null;
    const what = `${changed.map((path) => path.join(".")).join(", ")} changed`;
    const onlyAdds = changed.every((path) => onlyAddsSettings(path, valueAt(before, path), valueAt(after, path)));
    for (const path of changed) setAt(after, path, valueAt(before, path));
    return !parsed || isDeepStrictEqual(before, after)
      ? { what, onlyAdds }
      : { what, onlyAdds, restored: print(after) };
  };
}

const paths = (dotted: string) => dotted.split(" ").map((path) => path.split("."));

const packageKeys = (before: Table, _after: Table, commands: string[]) => [
  ...reachedScriptNames(commands, Object(before.scripts)).map((name) => ["scripts", name]),
  ...paths("jest mocha ava tap vitest c8 nyc jasmine"),
];

function cargoKeys(before: Table, after: Table): string[][] {
  const members = (manifest: Table): unknown[] => [valueAt(manifest, ["workspace", "members"]) ?? []].flat();
  const lostMember = members(before).some((member) => !members(after).includes(member));
  return [
    ...paths(
      "test package.autotests lib.test lib.doctest lib.harness profile.test workspace.default-members workspace.exclude",
    ),
    ...(lostMember ? paths("workspace.members") : []),
  ];
}

/** For a file of blocks, each beginning at `start`, of which only some belong to the check. */
function byBlocks(start: RegExp, keysOf: (before: Block[], after: Block[], commands: string[]) => string[]): Compare {
  const blocksOf = (text: string) =>
    (text.endsWith("\n") ? text : `${text}\n`)
      .split(start)
      .map((text) => ({ key: /^\s*(?:export +|override +|@)?(\[.*\]|[^\s:=?+]*)/.exec(text)?.[1] ?? "", text }));
  return (beforeText, afterText, commands) => {
    const [before, after] = [blocksOf(beforeText), blocksOf(afterText)];
    const textOf = (blocks: Block[], key: string) =>
      blocks
        .filter((block) => block.key === key)
        .map(({ text }) => text)
        .join("");
    const linesOf = (key: string) =>
      [meaningfulLines(textOf(before, key)), meaningfulLines(textOf(after, key))] as const;
    const changed = [...new Set(keysOf(before, after, commands))].filter((key) => !isDeepStrictEqual(...linesOf(key)));
    if (changed.length === 0) return null;
    const unplaced = new Set(changed);
    const kept = after.map(({ key, text }) =>
      !changed.includes(key) ? text : unplaced.delete(key) ? textOf(before, key) : "",
    );
    const restored = [...kept, ...[...unplaced].map((key) => textOf(before, key))].join("");
    const what = `${changed.join(", ")} changed`;
    const onlyAdds = changed.every((key) => !RECIPE_SETTINGS.test(key) && onlyAddsSteps(...linesOf(key)));
    return restored.trim() === beforeText.trim() ? { what, onlyAdds } : { what, onlyAdds, restored };
  };
}

const keysLike = (pattern: RegExp) => (before: Block[], after: Block[]) =>
  [...before, ...after].map(({ key }) => key).filter((key) => pattern.test(key));

const RECIPE_SETTINGS =
  /^(\.IGNORE|\.ONESHELL|\.SHELLFLAGS|\.DEFAULT_GOAL|SHELL|MAKEFLAGS|PATH|PYTEST_ADDOPTS|-?include|set)$/;
const BUILDS_A_FILE = /\$[@<^]|\s-o\s/;

/** The rules that the check names, and the rules and variables that those use, short of compiling the product. */
function recipes(program: RegExp): Compare {
  return byBlocks(/^(?<!\\\r?\n)(?=[^\s#])/m, (before, after, commands) => {
    const rules = before.filter(({ text }) => /^[^\s.#][^=\n]*:(?!=)/.test(text));
    const named = commands.flatMap((command) => argumentsOf(program, command));
    const goals = named.some((word) => /^\w[^=]*$/.test(word)) ? named : [rules[0]?.key];
    const reached = new Set(rules.filter(({ key }) => goals.includes(key)));
    if (reached.size === 0) return [];
    const variables = new Set<string>();
    for (const { text } of reached) {
      const code = meaningfulLines(text).join("\n");
      const words: string[] = code.match(/[\w./-]+/g) ?? [];
      for (const name of code.match(/(?<=\$[({]|\{\{ ?)\w+/g) ?? []) variables.add(name);
      for (const block of before) if (words.includes(block.key) && !BUILDS_A_FILE.test(block.text)) reached.add(block);
    }
    return [...[...reached].map(({ key }) => key), ...variables, ...keysLike(RECIPE_SETTINGS)(before, after)];
  });
}

/** Imports, plain constants and fixtures that a test must ask for by name change nothing for the existing tests. */
const conftestHooks = (text: string) =>
  meaningfulLines(
    text.replace(
      /^(?:""".*?"""|from \S+ import \([^)]*\)|(?:import|from) [^\n;]*|[A-Z][A-Z\d_]* ?=[^\n;(]*$|@(?:pytest\w*\.)?fixture(?:\((?![^)]*autouse)[^)]*\))?\s+(?:async )?def .*?(?=\n[^\s)]|$(?!.)))/gms,
      "",
    ),
  );

function byLines(what: string, keepsVerdict = (_before: string[], _after: string[]) => true): Compare {
  return (beforeText, afterText) => {
    const lines = [meaningfulLines(beforeText), meaningfulLines(afterText)] as const;
    return isDeepStrictEqual(...lines) ? null : { what, onlyAdds: onlyAddsSteps(...lines) && keepsVerdict(...lines) };
  };
}

const MAKE = /^g?make$/;
const JUST = /^just$/;

const DEFINITIONS: { name: RegExp; compare: Compare; onlyWith?: RegExp }[] = [
  { name: /^package\.json$/, compare: byKeys(JSON_SYNTAX, packageKeys) },
  { name: /^pyproject\.toml$/, compare: byKeys(TOML_SYNTAX, () => paths("tool.pytest tool.tox tool.coverage")) },
  { name: /^Cargo\.toml$/, compare: byKeys(TOML_SYNTAX, cargoKeys) },
  { name: /^bunfig\.toml$/, compare: byKeys(TOML_SYNTAX, () => paths("test run preload")) },
  { name: /^(setup\.cfg|tox\.ini)$/, compare: byBlocks(/^(?=\[)/m, keysLike(/^\[((tool:)?pytest|testenv.*)\]$/)) },
  {
    name: /^\.npmrc$/,
    compare: byBlocks(
      /^/m,
      keysLike(/^(script-shell|shell-emulator|node-options|ignore-scripts|if-present|workspaces?)$/),
    ),
  },
  { name: /^(GNUm|M|m)akefile$/, compare: recipes(MAKE), onlyWith: MAKE },
  { name: /^\.?justfile$/i, compare: recipes(JUST), onlyWith: JUST },
  { name: /^conftest\.py$/, compare: byPart(conftestHooks) },
  { name: /^vite\.config\.\w+$/, compare: byPart(viteTestSettings) },
  { name: /^\.?pytest\.ini$/, compare: byLines(RUNNER_SETTINGS) },
  {
    name: /^((vitest|jest|ava|playwright|karma|node)\.(\w+\.)?(config|conf|workspace|setup)\.\w+|\.(mocharc|taprc|nycrc|c8rc)(\.\w+)?|\.?pytest\.toml|sitecustomize\.py|\.rspec|phpunit\.xml(\.dist)?|\.cargo\/config(\.toml)?|nextest\.toml)$/,
    compare: byPart(meaningfulLines),
  },
];

/** How to compare two versions of this file, if it can hold part of the check's definition. */
export function definitionAt(path: string, commands: string[]): Compare | undefined {
  const fileName = /(?:\.cargo\/)?[^/]*$/.exec(path)?.[0] ?? "";
  const words: string[] = commands.flatMap((command) => command.match(/[\w-]+/g) ?? []);
  return DEFINITIONS.find(
    ({ name, onlyWith }) => name.test(fileName) && (!onlyWith || words.some((word) => onlyWith.test(word))),
  )?.compare;
}

/** Without `set -e` the last command gives the verdict, so a further one hides the failures before it. */
export const compareScript = byLines(
  "the check's script changed",
  (before, after) =>
    before.some((line) => /^set -\w*e/.test(line)) || Boolean(after.at(-1)?.startsWith(before.at(-1) ?? "")),
);
