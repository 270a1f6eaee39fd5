/**
 * Runs the bundles that are single CommonJS files. Node's compile cache is made before a file has run, so it lacks
 * every function that V8 compiles at its first call. This one is made at exit, and holds all that a command used.
 */
import {
  accessSync,
  closeSync,
  constants,
  fstatSync,
  mkdirSync,
  openSync,
  readSync,
  renameSync,
  rmSync,
  writeFileSync,
} from "node:fs";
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
  const requireIn = (name: string) => (name.startsWith("./") && name.endsWith(".cjs") ? load(name) : require(name));

  function load(name: string): unknown {
    const known = loaded.get(name);
    if (known) return known.exports;
    const filename = join(__dirname, name);
    const cache = folder && join(folder, `${name}.${use}`);
    const source = `(function(module,require,__filename,__dirname){${bytesOf(filename).toString("latin1")}\n})`;
    const cachedData = cache ? orElse(undefined, () => bytesOf(cache)) : undefined;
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

/** One buffer serves every file, as fresh memory costs more than reading does. */
let buffer = Buffer.allocUnsafeSlow(2 ** 21);

/** Valid until the next call. */
function bytesOf(file: string): Buffer {
  const descriptor = openSync(file, "r");
  try {
    const { size } = fstatSync(descriptor);
    if (size > buffer.length) buffer = Buffer.allocUnsafeSlow(size);
    return buffer.subarray(0, readSync(descriptor, buffer, 0, size, 0));
  } finally {
    closeSync(descriptor);
  }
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
