/**
 * Runs the bundles that are single CommonJS files. Node's compile cache is made before a file has run, so it lacks
 * every function that V8 compiles at its first call. This one is made at exit, and holds all that a command used.
 */
import { accessSync, constants, mkdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Script } from "node:vm";
import { orElse } from "../host/files.js";
import { randomId } from "../host/id.js";

/** From the bundler: a hash of the scripts. V8 itself would take one script for another of the same length. */
declare const SCRIPTS_HASH: string;

/** The cache is in the first of `homes` that can be written. `use` tells apart the commands of one script, which run different code. */
export function scriptLoader(homes: string[], use: string): (name: string) => unknown {
  const loaded = new Map<string, { exports: unknown }>();
  const folder = homes.map((home) => join(home, `${SCRIPTS_HASH}-${process.version}-${process.arch}`)).find(isWritable);
  const requireIn = (name: string) => (/^\.\/.*\.cjs$/.test(name) ? load(name) : require(name));

  function load(name: string): unknown {
    const known = loaded.get(name);
    if (known) return known.exports;
    const filename = join(__dirname, name);
    const cache = folder && join(folder, `${name}.${use}`);
    const cachedData = cache ? orElse(undefined, () => readFileSync(cache)) : undefined;
    const source = `(function(module,require,__filename,__dirname){${readFileSync(filename, "utf8")}\n})`;
    const script = new Script(source, { filename, cachedData });
    if (cache && (!cachedData || script.cachedDataRejected))
      // Last in, first out, so that each is saved under the V8 flags that it was loaded under. A command that was
      // refused has used little of its code.
      process.prependOnceListener("exit", (code) => code !== 1 && save(script, cache));
    const module = { exports: {} };
    loaded.set(name, module);
    script.runInThisContext()(module, requireIn, filename, __dirname);
    return module.exports;
  }
  return load;
}

const isWritable = (folder: string) =>
  orElse(false, () => {
    mkdirSync(folder, { recursive: true });
    accessSync(folder, constants.W_OK);
    return true;
  });

/** Whole or not at all, even after a power cut: V8 trusts what it reads. */
function save(script: Script, file: string): void {
  const part = `${file}.${randomId(8)}`;
  try {
    writeFileSync(part, script.createCachedData(), { flush: true });
    renameSync(part, file);
  } catch {
    orElse(undefined, () => rmSync(part));
  }
}
