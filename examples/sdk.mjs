import { run } from "autoloop";

const summary = await run("Slugs should be lower case", {
  agent: process.argv[2],
  maxIterations: 3,
  onEvent(event) {
    if (event.type === "check.ended") console.log(`${event.purpose} check: ${event.result.status}`);
  },
});
console.log(summary.outcome, summary.changes.files);
