// Preloaded into the engine: `kill -9` just before, or just after, its Nth commit to the journal.
import { StatementSync } from "node:sqlite";

const [when, nth] = process.env.CRASH_AT.split(" ");
delete process.env.NODE_OPTIONS;
const { run } = StatementSync.prototype;
let commits = 0;

StatementSync.prototype.run = function (...values) {
  const isTheOne = this.sourceSQL === "commit" && ++commits === Number(nth);
  if (isTheOne && when === "before") process.kill(process.pid, "SIGKILL");
  const result = run.apply(this, values);
  if (isTheOne) process.kill(process.pid, "SIGKILL");
  return result;
};
