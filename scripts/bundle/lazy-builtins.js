import { readFileSync } from "node:fs";
import { relative } from "node:path";

/** The names that a source file imports from a module. */
function namesImported(file, module) {
  const clauses = readFileSync(file, "utf8").matchAll(new RegExp(`import (?:\\w+, )?{([^}]*)} from "${module}"`, "g"));
  return [...clauses].flatMap(([, names]) => names.match(/(?<=(?:^|,)\s*)(?!type )\w+/g) ?? []);
}

/** Of built-in modules that are slow to load, and that most commands never reach. */
const SELDOM_CALLED = /^(hash|createHash|randomBytes|randomUUID|homedir|tmpdir|availableParallelism|Worker)$/;

/** Code for a function or a class that is fetched when it is first called. */
const atFirstCall = (real) => `function (...args) { return new.target ? new (${real})(...args) : ${real}(...args); }`;

/** Loads node:assert only to fail. */
const ASSERT = `export default /* @__PURE__ */ new Proxy(() => {}, {
  apply: (_, __, args) => args[0] || process.getBuiltinModule("node:assert")(...args),
  get: (_, name) => process.getBuiltinModule("node:assert")[name],
});`;

/**
 * An ESM import of a built-in module reads every export, which loads much that is never used. This gives each file
 * only the names that it asks for, so a module that only dead code needs is not loaded at all.
 */
export const lazyBuiltins = {
  name: "lazy-builtins",
  setup(build) {
    build.onResolve({ filter: /^node:/ }, ({ path, importer }) => {
      if (!importer.endsWith(".ts")) return null;
      return {
        path: `${path} ${relative(build.initialOptions.absWorkingDir, importer)}`,
        namespace: "builtin",
        pluginData: { module: path, importer },
      };
    });
    build.onLoad({ filter: /./, namespace: "builtin" }, ({ pluginData: { module, importer } }) => {
      const whole = `process.getBuiltinModule("${module}")`;
      const pure = (real) => `/* @__PURE__ */ (() => ${real})()`;
      const named = namesImported(importer, module).map(
        (name) => `export const ${name} = ${(SELDOM_CALLED.test(name) ? atFirstCall : pure)(`${whole}.${name}`)};`,
      );
      return { contents: [...named, module === "node:assert" ? ASSERT : `export default ${pure(whole)};`].join("\n") };
    });
  },
};
