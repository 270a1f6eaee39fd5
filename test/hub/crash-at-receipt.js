// Preloaded into the hub: `kill -9` just before, or just after, the commit that ends a job.
import { StatementSync } from "node:sqlite";

delete process.env.NODE_OPTIONS;
const { run } = StatementSync.prototype;
let hasEnded = false;

StatementSync.prototype.run = function (...values) {
  hasEnded ||= /^update "jobs" set .*"finished_at"/.test(this.sourceSQL);
  const isTheOne = hasEnded && this.sourceSQL === "commit";
  if (isTheOne && process.env.CRASH_AT === "before") process.kill(process.pid, "SIGKILL");
  const result = run.apply(this, values);
  if (isTheOne) process.kill(process.pid, "SIGKILL");
  return result;
};
