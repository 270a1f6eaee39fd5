import { writeSync } from "node:fs";
import { ask, emit } from "../../api/notes/signal.js";
import { badInput } from "../../host/errors.js";
import type { Handler } from "../table.js";

// Written straight to the descriptor: setting up process.stdout would be a tenth of these commands' time.

export const emitCommand: Handler = ([topic = "", ...payload]) => {
  emit(topic, payload);
  writeSync(1, `emitted ${topic}\n`);
};

export const askCommand: Handler = ([question = "", ...options]) => {
  if (/^--task(=|$)/.test(question))
    throw badInput(
      "inside_round",
      "An agent cannot use `autoloop ask --task`.",
      'Use: autoloop ask "question" [OPTION...]',
    );
  ask(question, options);
  writeSync(1, "asked. End your turn now; the answer will be brought to you.\n");
};
