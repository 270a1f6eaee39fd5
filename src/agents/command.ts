import { stripVTControlCharacters } from "node:util";
import { type Failure, NO_USAGE } from "../core/round.js";
import { shellQuote } from "../host/shell.js";
import type { Adapter, Exit, Progress } from "./adapter.js";
import { unknownBilling } from "./billing.js";
import { classify, failureOfExit, noticeIn } from "./failures.js";
import { readSmallFile } from "./folders.js";
import { amount, type Fields, parseFields, text } from "./json.js";
import { tokens } from "./prices.js";

/** Linux refuses to start a program with any one argument over 128 KB. */
const LONGEST_ARGUMENT_BYTES = 120_000;

export const asArgument = (prompt: string, env: NodeJS.ProcessEnv) =>
  Buffer.byteLength(prompt) > LONGEST_ARGUMENT_BYTES
    ? `Your prompt is too long for an argument. Read it from ${env.AUTOLOOP_PROMPT_PATH}, and follow it.`
    : prompt.replaceAll("\0", "");

/** Any shell command that reads a prompt on stdin and prints its answer. */
export const command: Adapter = {
  can: { resume: false, readOnly: false, sandbox: false, stream: false, dropTools: false },
  advice: {
    install: "Check that the command runs in `sh` and that its program is on PATH.",
    login: "Log in to the program that the command runs.",
    allow: "Allow it in the settings of the program that the command runs.",
  },
  billing: () => unknownBilling("it depends on the command"),
  launch({ agent, env }, prompt = "") {
    const line = [agent.command.trimEnd(), ...agent.args.map(shellQuote)].join(" ");
    if (!agent.promptAsArgument) return { argv: ["sh", "-c", line] };
    return { argv: ["sh", "-c", `${line} "$1"`, "sh", asArgument(prompt, env)] };
  },
  reader({ usageFile }) {
    const progress: Progress = { activity: "", openTools: 0, usage: NO_USAGE, session: null, phase: "working" };

    function poll() {
      // A file that is missing or half written leaves the last reading in place.
      const used = parseFields(readSmallFile(usageFile));
      if (!used) return;
      progress.usage = {
        ...tokens(used.input_tokens, used.output_tokens, used.cache_read_tokens, used.cache_write_tokens),
        costUsd: amount(used.cost_usd) ?? progress.usage.costUsd,
      };
    }

    return {
      progress,
      line() {}, // Its output is only read whole, at the end.
      poll,
      finish(exit) {
        poll();
        const output = stripVTControlCharacters(exit.stdout).trim();
        const wrapper = closingResult(output);
        const message = wrapper ? stripVTControlCharacters(text(wrapper.result)).trim() : output;
        progress.usage = { ...progress.usage, costUsd: progress.usage.costUsd ?? amount(wrapper?.total_cost_usd) };
        return { failure: failureOf(exit, message, wrapper), message, denials: [], unfinishedTasks: [] };
      },
    };
  },
};

/** The JSON object that ends the output, as `claude -p --output-format json` prints one. */
function closingResult(output: string): Fields | null {
  if (!output.endsWith("}")) return null;
  const closing = parseFields(output.slice(output.lastIndexOf("\n{") + 1));
  return typeof closing?.result === "string" ? closing : null;
}

function failureOf(exit: Exit, message: string, wrapper: Fields | null): Failure | null {
  if (wrapper?.is_error === true) return classify(message || "The command reported an error.", exit.now);
  if (exit.code !== 0) return failureOfExit(exit, message);
  return noticeIn(message || stripVTControlCharacters(exit.stderr), exit.now);
}
