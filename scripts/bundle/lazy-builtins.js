import { readFileSync } from "node:fs";
import { relative } from "node:path";

/** The names that a source file imports from a module. */
function namesImported(file, module) {
  const clauses = readFileSync(file, "utf8").matchAll(new RegExp(`import (?:\\w+, )?{([^}]*)} from "${module}"`, "g"));
  return [...clauses].flatMap(([, names]) => names.match(/(?<=(?:^|,)\s*)(?!type )\w+/g) ?? []);
}

/** Of built-in modules that are slow to load, and that most commands never reach. */
const SELDOM_CALLED =
  /^(hash|createHash|randomBytes|randomUUID|homedir|tmpdir|availableParallelism|hostname|Worker|spawn|spawnSync|execFileSync|opendirSync|createRequire|isDeepStrictEqual|setFlagsFromString)$/;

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
    build.onLoad({ filter: /./, namespace: "builtin" }, ({ path, pluginData: { module, importer } }) => {
      // The files of one script share each name. Among chunks, that would make more chunks.
      const from = (name) => JSON.stringify(`one ${module} ${name} ${build.initialOptions.splitting ? path : ""}`);
      const names = [...namesImported(importer, module), "default"];
      return { contents: names.map((name) => `export { default as ${name} } from ${from(name)};`).join("") };
    });
    build.onResolve({ filter: /^one node:/ }, ({ path }) => ({ path, namespace: "name", sideEffects: false }));
    build.onLoad({ filter: /./, namespace: "name" }, ({ path }) => {
      const [, module, name] = path.split(" ");
      if (module === "node:assert" && name === "default") return { contents: ASSERT };
      const real = `process.getBuiltinModule("${module}")${name === "default" ? "" : `.${name}`}`;
      return {
        contents: `export default ${SELDOM_CALLED.test(name) ? atFirstCall(real) : `/* @__PURE__ */ (() => ${real})()`};`,
      };
    });
  },
};
