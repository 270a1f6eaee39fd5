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

test("docs/architecture.md fits on two screens, and has these layers and real files", () => {
  const page = readFileSync(join(src, "../docs/architecture.md"), "utf8");
  const lines = page.split("\n");
  expect(lines.length).toBeLessThanOrEqual(100);
  expect(lines.filter(({ length }) => length > 110)).toEqual([]);
  expect([...page.matchAll(/^\| `(\w+)\/`/gm)].map(([, folder]) => folder)).toEqual(["src", ...LAYERS]);
  const named = [...page.matchAll(/`([\w/-]+\.ts)`/g)].map(([, file]) => file);
  expect(named.filter((name) => !sources.some(({ file }) => `/${file}`.endsWith(`/${name}`)))).toEqual([]);
});

test("no value is exported that no other file names", () => {
  const root = dirname(src);
  const files = globSync("{src,web,test,bench,scripts}/**/*.{ts,tsx,js}", {
    cwd: root,
    exclude: ["**/node_modules", "**/fixtures"],
  });
  const words = files.flatMap((file) => [...new Set(readFileSync(join(root, file), "utf8").match(/\w+/g))]);
  const mentions = Map.groupBy(words, (word) => word);
  const unused = sources.flatMap(({ file, text }) =>
    [...text.matchAll(/^export (?:async )?(?:function\*?|const|class) (\w+)/gm)].flatMap(([, name = ""]) =>
      mentions.get(name)?.length === 1 ? `${file}: ${name}` : [],
    ),
  );
  expect(unused).toEqual([]);
});
