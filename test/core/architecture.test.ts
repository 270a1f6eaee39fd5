import { globSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";

const src = join(import.meta.dirname, "../../src");
const sources = globSync("**/*.ts", { cwd: src }).map((file) => ({
  file,
  text: readFileSync(join(src, file), "utf8"),
}));

/** Innermost first. A folder may import from those before it. */
const LAYERS = [
  "core",
  "host",
  "journal",
  "fleet",
  "builtin",
  "agents",
  "workspace",
  "workflows",
  "engine",
  "hub",
  "api",
  "http",
  "mcp",
  "cli",
];
const layerOf = (file: string) => LAYERS.indexOf(file.split("/")[0]);

test("imports point inward", () => {
  const outward = sources.flatMap(({ file, text }) =>
    [...text.matchAll(/(?:from |import\()"(\.[^"]+)"/g)]
      .map(([, path]) => join(dirname(file), path))
      .filter((target) => layerOf(file) === -1 || layerOf(target) > layerOf(file))
      .map((target) => `${file} -> ${target}`),
  );
  expect(sources.length).toBeGreaterThan(50);
  expect(outward).toEqual([]);
});

const BANS = [
  {
    rule: "the core has no I/O, clock or randomness: pass them in",
    where: /^core\//,
    what: /from "[^.]|\bDate\b|Math\.random|\bprocess\.\w|\bawait\b/,
  },
  {
    rule: "only the CLI prints or exits: emit an event or throw",
    where: /^(?!cli\/)/,
    what: /console\.|process\.(exit|stdout|stderr)/,
  },
];

test.for(BANS)("$rule", ({ where, what }) => {
  expect(sources.filter(({ file, text }) => where.test(file) && what.test(text)).map(({ file }) => file)).toEqual([]);
});
