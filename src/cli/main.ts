// Kept this small so that `--version` loads nothing else.
import { enableCompileCache } from "node:module";
import { version } from "../host/package.js";

const argv = process.argv.slice(2);
if (argv.length === 1 && argv[0] === "--version") {
  process.getBuiltinModule("node:fs").writeSync(1, `${version}\n`);
} else {
  enableCompileCache();
  process.exitCode = await (await import("./dispatch.js")).dispatch(argv);
}
