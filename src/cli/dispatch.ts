import { onNewsOfDatabase } from "../host/database-url.js";
import { brokenEnvironment, explain } from "../host/errors.js";
import { parseArguments } from "./arguments.js";
import { asText, printJson, restyle, warn } from "./output.js";

/** Runs one command line and returns its exit code. Only here does an error become a message. */
export async function dispatch(argv: string[]): Promise<number> {
  try {
    if (Number.parseInt(process.versions.node, 10) < 24) {
      const next = "Install Node 24, or install autoloop again with its optional dependencies, which bring one.";
      throw brokenEnvironment("old_node", `autoloop needs Node 24, and found only ${process.version}.`, next);
    }
    const { command, words, flags } = parseArguments(argv);
    restyle(flags);
    onNewsOfDatabase(warn);
    return (await (await command.load())(words, flags)) ?? 0;
  } catch (error) {
    if (process.env.AUTOLOOP_DEBUG) console.error(error);
    const { fault, code, message, next } = explain(error);
    console.error(asText(`autoloop: ${message} ${next}`).replaceAll("\n", " "));
    const outcome = fault === "environment" ? { outcome: "failed" } : {};
    if (argv.includes("--json") || argv.includes("--json=true"))
      printJson({ ...outcome, error: { code, message, next } });
    return fault === "input" ? 1 : 2;
  }
}
