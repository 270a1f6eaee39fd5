// Plugins that leave less code to load. V8 takes about a millisecond for each 100 KB of a script, even from its cache.
import { readFileSync } from "node:fs";
import { dirname } from "node:path";

const replace = (name, filter, contents) => ({
  name,
  setup: (build) => build.onLoad({ filter }, () => ({ contents })),
});

const absent = (name) => `export function ${name}() { throw new Error("The bundle leaves out ${name}"); }`;

/** Kysely's getters keep all of its code. Tables are made in plain SQL, and no query merges or names a schema. */
export const leanKysely = [
  replace("no-schema-builder", /kysely\/dist\/schema\/schema-module\.js$/, absent("SchemaModule")),
  replace("no-merge", /kysely\/dist\/query-builder\/merge-query-builder\.js$/, absent("MergeQueryBuilder")),
  replace("no-with-schema", /kysely\/dist\/plugin\/with-schema\/with-schema-plugin\.js$/, absent("WithSchemaPlugin")),
];

/** Anthropic's client builds its sixty resources for every request, and pi-ai calls one. */
export const onlyMessages = replace(
  "only-messages",
  /@anthropic-ai\/sdk\/index\.mjs$/,
  `import { BaseAnthropic } from "./client.mjs";
  import { Messages } from "./resources/beta/messages/messages.mjs";
  export * from "./core/error.mjs";
  export default class Anthropic extends BaseAnthropic { beta = { messages: new Messages(this) }; }`,
);

/** Few projects have a skill, whose front matter is all the YAML that a task reads. */
export const yamlApart = replace(
  "yaml-apart",
  /src\/host\/yaml\.ts$/,
  ["parseYaml", "unreadable"]
    .map((name) => `export const ${name} = (...args) => require("./yaml.cjs").${name}(...args);`)
    .join(""),
);

/**
 * Makes each `import()` of a bundled module a static import. Otherwise esbuild wraps that module, and all below it,
 * in a function each, and can no longer drop the unused ones. It is for a script that runs nearly all that it holds.
 */
export const allAtOnce = {
  name: "all-at-once",
  setup(build) {
    build.onLoad({ filter: /\.ts$/ }, async ({ path: importer }) => {
      let contents = readFileSync(importer, "utf8");
      for (const [at, [call, path]] of [...contents.matchAll(/(?<!typeof )import\("(\.[^"]+)"\)/g)].entries()) {
        const found = await build.resolve(path, { kind: "dynamic-import", importer, resolveDir: dirname(importer) });
        if (!found.external)
          contents = `import * as atOnce${at} from "${path}";\n${contents.replace(call, `Promise.resolve(atOnce${at})`)}`;
      }
      return { contents, loader: "ts" };
    });
  },
};
