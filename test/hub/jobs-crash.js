// Preloaded into a hub: `kill -9` just after the commit that records an event of this type.
import { StatementSync } from "node:sqlite";

const type = process.env.CRASH_AFTER;
delete process.env.NODE_OPTIONS;
const { run } = StatementSync.prototype;
let isRecorded = false;

StatementSync.prototype.run = function (...values) {
  const result = run.apply(this, values);
  isRecorded ||= this.sourceSQL.startsWith('insert into "events"') && values.includes(type);
  if (isRecorded && this.sourceSQL === "commit") process.kill(process.pid, "SIGKILL");
  return result;
};
