// Kept this small so that `--version` loads nothing else.
import { version } from "../host/package.js";

/** From the bundler: the commands that have a bundle of their own, and its name. */
declare const QUICK_BUNDLES: Record<string, string>;

const argv = process.argv.slice(2);
if (argv.length === 1 && argv[0] === "--version") {
  process.getBuiltinModule("node:fs").writeSync(1, `${version}\n`);
} else {
  process.getBuiltinModule("node:module").enableCompileCache?.();
  const name = [`${argv[0]} ${argv[1]}`, `${argv[0]}`].find((words) => Object.hasOwn(QUICK_BUNDLES, words));
  const quick = name && new URL(`${QUICK_BUNDLES[name]}.js`, import.meta.url).href;
  const { dispatch }: typeof import("./dispatch.js") = await (quick ? import(quick) : import("./dispatch.js"));
  process.exitCode = await dispatch(argv);
}
