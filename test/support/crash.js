// Preloaded into the engine: `kill -9` just before, or just after, its Nth commit to the journal.
import { Socket } from "node:net";
import { StatementSync } from "node:sqlite";

const [when, nth] = process.env.CRASH_AT.split(" ");
delete process.env.NODE_OPTIONS;
let commits = 0;

function watch(prototype, name, isCommit) {
  const real = prototype[name];
  prototype[name] = function (...values) {
    const isTheOne = isCommit(this, values[0]) && ++commits === Number(nth);
    if (isTheOne && when === "before") process.kill(process.pid, "SIGKILL");
    const result = real.apply(this, values);
    if (isTheOne) process.kill(process.pid, "SIGKILL");
    return result;
  };
}

watch(StatementSync.prototype, "run", (statement) => statement.sourceSQL === "commit");
if (process.env.AUTOLOOP_DATABASE_URL)
  watch(Socket.prototype, "write", (socket, chunk) => socket.remotePort && chunk.includes("commit\0"));
