// Kept this small so that `--version` loads nothing else.
import { version } from "../host/package.js";

/** From the bundler: the commands that have a bundle of their own, and its name. */
declare const QUICK_BUNDLES: Record<string, string>;

const argv = process.argv.slice(2);
if (argv.length === 1 && argv[0] === "--version") {
  process.getBuiltinModule("node:fs").writeSync(1, `${version}\n`);
} else {
  // Merely loading the hub would wake V8's machine-code compilers, which are 10 MB of a process that mostly idles.
  if (argv[0] === "up")
    process
      .getBuiltinModule("node:v8")
      .setFlagsFromString("--semi-space-growth-factor=1 --no-sparkplug --no-maglev --no-turbofan");
  process.getBuiltinModule("node:module").enableCompileCache?.();
  const name = [`${argv[0]} ${argv[1]}`, `${argv[0]}`].find((words) => Object.hasOwn(QUICK_BUNDLES, words));
  const wantsHelp = argv.some((word) => /^(-h|-V|--help|--version)(=|$)/.test(word));
  const quick = name && !wantsHelp && QUICK_BUNDLES[name];
  // Outside a round, the same words go to the hub.
  const bundle = !quick || (quick === "signalling" && !process.env.AUTOLOOP_CONTEXT) ? "dispatch" : quick;
  const { dispatch }: typeof import("./dispatch.js") = await import(new URL(`${bundle}.js`, import.meta.url).href);
  process.exitCode = await dispatch(argv);
}
