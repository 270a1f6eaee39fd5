/** Many machines. */
import { ANY, type Command, type Flag } from "./row.js";

export const FLEET_FLAGS = {
  capacity: { value: "K", help: "how many runs the worker drives at once (default 1)" },
  name: { value: "NAME", help: "what rules and `status` call this worker (default: the host's name)" },
  local: { help: "run the items on this machine, even if workers have the project" },
} satisfies Record<string, Flag>;

export const FLEET_COMMANDS: Record<string, Command> = {
  worker: {
    usage: "[CLONE...]",
    summary: "take plan items and hub jobs from the fleet's database, and drive them in these clones",
    words: [0, ANY],
    flags: ["name", "capacity"],
    load: async () => (await import("../commands/worker.js")).workerCommand,
  },
};
