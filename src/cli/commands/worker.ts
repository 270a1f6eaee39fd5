import { work } from "../../api/fleet/worker.js";
import { listSome, plural } from "../../core/format.js";
import { INTERRUPTED, onStopSignal } from "../exit.js";
import { painterFor, printJson, screenFor, write } from "../output.js";
import { clockTime } from "../screens/words.js";
import type { Handler } from "../table.js";

export const workerCommand: Handler = async (projects, flags) => {
  const screen = screenFor(flags);
  const paint = painterFor(screen);
  const log = (text: string) => void write(screen, `${paint("dim", clockTime(Date.now()))}  ${paint("plain", text)}\n`);
  const [drain, stop] = [new AbortController(), new AbortController()];
  onStopSignal((name, isEcho) => {
    if (isEcho) return;
    if (stop.signal.aborted) process.exit(INTERRUPTED);
    if (name === "SIGTERM" && !drain.signal.aborted) {
      log("Draining: it finishes what it has. Another signal stops it now.");
      drain.abort();
    } else {
      log("Stopping. Other workers go on with what it has.");
      stop.abort();
    }
  });
  await work({
    ...{ name: flags.name, projects, log, drain: drain.signal, signal: stop.signal },
    capacity: flags.capacity === undefined ? undefined : Number(flags.capacity),
    onReady(worker) {
      const { name, capacity, agents, projects } = worker;
      if (flags.json) printJson({ ...worker, pid: process.pid });
      const lines = [
        `The worker ${name} is ready for ${plural(capacity, "run")} at a time.`,
        `  agents    ${[...agents.filter((agent) => agent !== "acp" && agent !== "command"), "any shell command or ACP program"].join(", ")}`,
        `  projects  ${projects.length > 0 ? listSome(projects) : "none; start it in a clone, or name one"}`,
      ];
      write(screen, lines.map((line) => `${paint("plain", line)}\n`).join(""));
    },
  });
  return 0;
};
