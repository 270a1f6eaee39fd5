import { nextTurn, playTurn } from "../../api/presets/mock.js";
import { printStored, warn } from "../output.js";
import type { Handler } from "../table.js";

/** Any further word is the prompt, which a script has no use for. */
export const mockCommand: Handler = async ([fixture = ""]) => {
  const turn = nextTurn(fixture);
  if (turn.trap_usr1) process.once("SIGUSR1", () => process.exit(130));
  const refusal = await playTurn(turn);
  if (refusal) warn(refusal);
  if (turn.output) printStored(`${turn.output}\n`);
  return turn.exit_code;
};
