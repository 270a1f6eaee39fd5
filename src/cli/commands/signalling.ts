import { writeSync } from "node:fs";
import { ask, emit } from "../../api/signal.js";
import type { Handler } from "../table.js";

// Written straight to the descriptor: setting up process.stdout would be a tenth of these commands' time.

export const emitCommand: Handler = ([topic = "", ...payload]) => {
  emit(topic, payload);
  writeSync(1, `emitted ${topic}\n`);
};

export const askCommand: Handler = ([question = "", ...options]) => {
  ask(question, options);
  writeSync(1, "asked. End your turn now; the answer will be brought to you.\n");
};
