import { dashboard } from "../../api/dashboard.js";
import { serve } from "../../http/server.js";
import { stopRequest } from "../exit.js";
import { portOf } from "../numbers.js";
import { painterFor, printJson, screenFor, write } from "../output.js";
import type { Handler } from "../table.js";

const DEFAULT_PORT = 4800;

export const dashboardCommand: Handler = async (_, flags) => {
  const screen = screenFor(flags);
  const paint = painterFor(screen);
  await dashboard({
    cwd: flags["project-dir"],
    listen: { host: flags.host?.replace(/^\[(.*)\]$/, "$1") || "127.0.0.1", port: portOf(flags.port) ?? DEFAULT_PORT },
    signal: stopRequest().signal,
    serve,
    log: (line) => write(process.stderr, `${paint("plain", line)}\n`),
    onListening(where) {
      if (flags.json) printJson({ ...where, pid: process.pid });
      const farewell = "Ctrl+C closes it. Runs that you start there go on.";
      write(screen, `The dashboard is at ${paint("bold", where.link)}\n${paint("dim", farewell)}\n`);
    },
  });
  return 0;
};
