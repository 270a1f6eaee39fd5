/** `chat --task`: the answer goes to stdout, and all else to stderr. */
import type { ChatOptions } from "../../api/chat/options.js";
import { runTask } from "../../api/chat/task.js";
import type { LoopEvent } from "../../api/drive/options.js";
import { tellChannels } from "../../api/drive/run-news.js";
import { isFinished } from "../../core/state.js";
import { holdOptimisersAfterRequest } from "../../host/heap.js";
import { interruptible } from "../foreground.js";
import { painterFor, printJson, printStored, warn, write } from "../output.js";
import { closingLines } from "../screens/closing.js";
import { liveView } from "../screens/live.js";
import type { Flags } from "../table.js";

export async function answer(task: string, options: ChatOptions, flags: Flags): Promise<number> {
  const { signal, exitCodeOf } = interruptible();
  holdOptimisersAfterRequest();
  const view = liveView(process.stderr, { ...flags, quiet: !flags.verbose });
  const onEvent = (event: LoopEvent) => {
    view.onEvent(event);
    // A plain answer has no summary to hold them.
    for (const sent of event.type === "round.ended" ? event.signals : []) {
      if (sent.type === "notice")
        view.onEvent({ type: "warning", message: [sent.title, sent.text].filter(Boolean).join(": ") });
    }
  };
  const result = await runTask(task, { ...options, signal, onEvent }).finally(view.close);
  if (flags.json) printJson(result);
  else if (result.answer) printStored(`${result.answer}\n`);
  const isPlainAnswer = isFinished(result) && !result.changes?.fileCount;
  if (flags.verbose || !isPlainAnswer)
    write(process.stderr, `${closingLines(result, painterFor(process.stderr)).join("\n")}\n`);
  if (result.outcome === "waiting") for (const warning of await tellChannels(process.env, result)) warn(warning);
  return exitCodeOf(result);
}
