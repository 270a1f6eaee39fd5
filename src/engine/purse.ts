import assert from "node:assert";
import type { Call, Ending, Spent } from "../core/events.js";
import { moneyLeft, spentBudget, spentRounds } from "../core/limits.js";
import { addUsage, NO_USAGE, usageSince } from "../core/round.js";
import { type RunState, totalUsage } from "../core/state.js";
import type { Run } from "./run.js";

/** A child that is being driven. `admitted` is the working round that it was last allowed to start. */
export type Member = { run: Run; stop: AbortController; admitted: number };

export const spentBy = (state: RunState, admitted = 0): Spent => ({
  usage: totalUsage(state),
  iterations: Math.max(state.iterations, admitted),
  workedMs: state.workedMs,
});

/** Why a parent in this state allows a child no such call. */
export const refusalOf = (parent: RunState, purpose: Call["purpose"]) =>
  spentBudget(parent) ?? (purpose === "work" && parent.spec.workflow.kind !== "loop" ? spentRounds(parent) : null);

export const isOverdrawn = (parent: RunState) => (moneyLeft(parent) ?? 0) < 0;

export const isSpending = ({ open, batch }: RunState) => Boolean(open || batch);

export const maySpend = ({ type }: { type: string }) => /^(round|child)\./.test(type);

/** Whether the parent has yet to hear of it. */
export function isUnreported(parent: RunState, key: string, spent: Spent): boolean {
  const reported = parent.graph.children[key]?.spent;
  return spent.iterations !== reported?.iterations || spent.usage.costUsd !== reported.usage.costUsd;
}

/** The parent's state, had it heard what these children have spent. */
export function withSpending(parent: RunState, spending: Iterable<readonly [key: string, Spent]>): RunState {
  let { iterations, usage } = parent;
  for (const [key, now] of spending) {
    const reported = parent.graph.children[key]?.spent;
    iterations += now.iterations - (reported?.iterations ?? 0);
    usage = addUsage(usage, usageSince(reported?.usage ?? NO_USAGE, now.usage));
  }
  return { ...parent, iterations, usage };
}

/** The budget that a run's children share. One purse strands no money in a reservation that its child does not need. */
export class Purse {
  readonly #parent: Run;
  readonly #members: ReadonlyMap<string, Member>;

  constructor(parent: Run, members: ReadonlyMap<string, Member>) {
    this.#parent = parent;
    this.#members = members;
  }

  /** Why a child may not make this call, or null once its round is counted. */
  admit(key: string, { purpose, iteration }: Call): Ending | null {
    const member = this.#members.get(key);
    assert(member);
    member.admitted = 0;
    const refusal = refusalOf(this.#liveState(), purpose);
    if (!refusal) member.admitted = iteration;
    return refusal;
  }

  /** Records what a child has spent, and ends every open round once their sum is over the cap. */
  charge(key: string): void {
    const parent = this.#parent;
    const member = this.#members.get(key);
    if (!member) return;
    const spent = spentBy(member.run.state, member.admitted);
    if (!isUnreported(parent.state, key, spent)) return;
    parent.inBackground(parent.record({ type: "child.spent", key, spent }));
    if (!isOverdrawn(this.#liveState())) return;
    for (const { run, stop } of this.#members.values()) if (isSpending(run.state)) stop.abort();
  }

  #liveState(): RunState {
    const spending = [...this.#members].map(([key, { run, admitted }]) => [key, spentBy(run.state, admitted)] as const);
    return withSpending(this.#parent.state, spending);
  }
}
