/**
 * Starting the next round's process while this one works. What comes next is only a guess, so a spare is used only if
 * it is the very process that the round would have started.
 */
import type { Launch } from "../agents/adapter.js";
import { type Spare, startSpare } from "../agents/spare.js";
import { adapterOf } from "../agents/table.js";
import type { Call } from "../core/events.js";
import { candidates, chooseAgent } from "../core/failover.js";
import { castOf } from "../core/routing.js";
import type { Role } from "../core/spec.js";
import { orElse } from "../host/files.js";
import type { Run } from "./run.js";

/** The round's own first request goes first. */
const HEAD_START_MS = 100;
/** After a first round or a review another may well not follow, so one that is over at once gets no spare. */
const PATIENCE_MS = 1_000;

const waiting = new WeakMap<Run, { spares: Set<Spare>; drop(): void }>();

/** The spare that fits the round, if there is one. The others are ended. */
export function takeSpare(run: Run, launch: Launch): Spare | undefined {
  const { spares, drop } = waiting.get(run) ?? {};
  const spare = [...(spares ?? [])].find((candidate) => candidate.fits(launch));
  if (spare) spares?.delete(spare);
  drop?.();
  return spare;
}

/**
 * Gets a builder ready while `current` runs, and a reviewer while its claim is checked. Nothing starts before
 * `hasSpoken`: two CLIs that start together may both set up their database, and then one of them dies.
 */
export function lookAhead(
  run: Run,
  current: Call,
  hasSpoken: Promise<void>,
  launchOf: (next: Call, role: Role) => Launch,
): void {
  const { spec, last } = run.state;
  // A preset's round has its prompt among its variables, so it cannot be foreseen.
  if (run.preset || spec.job?.plain || run.env.AUTOLOOP_START_AHEAD === "0") return;
  const spares = new Set<Spare>();
  const timers: NodeJS.Timeout[] = [];
  const isCurrent = () => waiting.get(run)?.spares === spares;
  const startAfter = (delayMs: number, purpose: Call["purpose"], iteration: number) => {
    const choice = chooseAgent(run.state, candidates(run.state, purpose));
    if ("hold" in choice || !adapterOf(choice.agent.name).genuine) return;
    const role = { ...castOf(run.state, purpose)[0], agent: choice.agent };
    const next = { call: current.call + 1, iteration, role: role.id, purpose };
    const start = async () => {
      await hasSpoken;
      if (!isCurrent()) return;
      // Whatever stops a spare will stop the round itself, which then says why.
      const spare = orElse(null, () => startSpare(run.supervisor, launchOf(next, role)));
      if (spare) spares.add(spare);
    };
    timers.push(setTimeout(start, delayMs));
  };
  const drop = () => {
    waiting.delete(run);
    run.signal.removeEventListener("abort", drop);
    timers.forEach(clearTimeout);
    for (const { started } of spares) run.inBackground(run.supervisor.discard(started));
    spares.clear();
  };
  waiting.set(run, { spares, drop });
  run.signal.addEventListener("abort", drop);

  const isLooping = current.purpose === "work" && current.iteration > 1;
  // Where rounds are long there is no hurry, and a CLI may need most of a second to make its first request.
  const unhurriedMs = Math.min(PATIENCE_MS, (last?.report.durationMs ?? 0) / 5);
  if (current.iteration < spec.limits.maxIterations)
    startAfter(isLooping ? Math.max(HEAD_START_MS, unhurriedMs) : PATIENCE_MS, "work", current.iteration + 1);
  void (async () => {
    let expectsReview = current.purpose === "work" && spec.review !== "off";
    for (await run.changed; isCurrent(); await run.changed) {
      const { ending, wait, accepted, claim } = run.state;
      if (ending || wait || accepted) return drop();
      if (claim && expectsReview) startAfter(HEAD_START_MS, "review", current.iteration);
      expectsReview &&= !claim;
    }
  })();
}
