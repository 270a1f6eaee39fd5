// Kept this small so that `--version` loads nothing else. It is bundled as CommonJS: Node finds an ES module with
// enough work to wake V8's optimiser before a line of ours has run.
import { join } from "node:path";
import { version } from "../host/package.js";

/** From the bundler: the commands that have a bundle of their own, and its name. */
declare const QUICK_BUNDLES: Record<string, string>;

/** Node's own choice is the temporary folder, where a sandboxed agent could plant code for us to run. */
function compiledCodeHomes(): string[] {
  const { XDG_CACHE_HOME, HOME } = process.env;
  const cache = XDG_CACHE_HOME || (HOME && join(HOME, ".cache"));
  return [join(__dirname, "compiled"), ...(cache ? [join(cache, "autoloop", "compiled")] : [])];
}

type Bundle = typeof import("./dispatch.js");

async function load(argv: string[]): Promise<Bundle> {
  const name = [`${argv[0]} ${argv[1]}`, `${argv[0]}`].find((words) => Object.hasOwn(QUICK_BUNDLES, words));
  const wantsHelp = argv.some((word) => /^(-h|-V|--help|--version)(=|$)/.test(word));
  const quick = name && !wantsHelp && QUICK_BUNDLES[name];
  // Outside a round, the same words go to the hub.
  const bundle = quick === "signalling" && !process.env.AUTOLOOP_CONTEXT ? "hub-actions" : quick || "dispatch";
  if (bundle === "up") {
    // Merely loading the hub would wake V8's machine-code compilers, which are 10 MB of a process that mostly idles.
    // Once they are back on, a function is compiled only when this count runs out, so it is kept short.
    const asleep = "--no-sparkplug --no-maglev --no-turbofan --invocation-count-for-turbofan=20";
    process.getBuiltinModule("node:v8").setFlagsFromString(`--semi-space-growth-factor=1 ${asleep}`);
  } else if (bundle === "dispatch") {
    const { enableCompileCache } = process.getBuiltinModule("node:module");
    compiledCodeHomes().some((home) => enableCompileCache?.(home).directory);
  } else {
    // With nothing left to do, it need not take its heap apart.
    process.once("beforeExit", () => process.exit());
    const { scriptLoader } = await import("./scripts.js");
    return scriptLoader(compiledCodeHomes(), `${argv[0]}`)(`./${bundle}.cjs`) as Bundle;
  }
  const file = `./${bundle}.js`;
  return import(file);
}

const argv = process.argv.slice(2);
if (argv.length === 1 && argv[0] === "--version") {
  process.getBuiltinModule("node:fs").writeSync(1, `${version}\n`);
} else {
  void load(argv).then(async ({ dispatch }) => {
    process.exitCode = await dispatch(argv);
  });
}
