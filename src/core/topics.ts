/** Event names that mean something to the engine, and how names are matched. */

export const START = "loop.start";
/** Routes a claim that was sent back. With no handoff for it, the work returns to whoever last changed files. */
export const HELD = "completion.held";
export const SPAWN_CHAIN = "chain.spawn";
export const DEFINE_METRIC = "metric.defined";
export const KEPT = "experiment.kept";
export const DISCARDED = "experiment.discarded";

/** Always accepted, and never routing. */
export const COORDINATION = [
  "operator.guidance",
  "issue.discovered",
  "issue.resolved",
  "slice.started",
  "slice.verified",
  "slice.committed",
  "context.archived",
  SPAWN_CHAIN,
];

export const isPattern = (name: string) => /^\/.+\/$/.test(name);

export const matches = (name: string, topic: string) =>
  isPattern(name) ? new RegExp(`^(?:${name.slice(1, -1)})$`).test(topic) : name === topic;

/** What `x.parallel` fans out. */
export const waveBase = (topic: string) => /^(.+)\.parallel$/.exec(topic)?.[1] ?? null;
