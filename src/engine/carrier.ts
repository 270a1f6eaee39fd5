/** Keeps a run movable: whatever a fact names can be had from another machine before the fact is on record. */
import type { Fact } from "../core/events.js";
import { keepsOwnFiles } from "../core/spec.js";
import { type Patience, type Remote, sharedRef } from "../workspace/remote.js";
import { packLuggage } from "./luggage.js";
import type { Run } from "./run.js";

const CHANGE_LUGGAGE: Fact["type"][] = ["round.ended", "claim.refused", "graph.revised", "batch.joined"];

export const patienceOf = ({ signal, parts }: Run): Patience => ({
  signal,
  warn: (message) => parts.listener({ type: "warning", message }),
});

function namesNewTree({ state: { spec, tree } }: Run, fact: Fact): boolean {
  // An item's first checkpoint is a commit that came from the remote.
  if (!("tree" in fact) || keepsOwnFiles(spec) || (spec.item && tree === null)) return false;
  return fact.tree !== tree || ("keptIn" in fact && fact.keptIn !== undefined);
}

export async function carry(run: Run, remote: Remote, fact: Fact): Promise<void> {
  const { lease, workspace } = run.parts;
  if (!workspace) return;
  const { anchor } = workspace;
  const push = (what: string, as: "work" | "tip") => remote.push(what, sharedRef(lease, as), patienceOf(run));
  await Promise.all([
    namesNewTree(run, fact) && anchor.flush().then(() => push(anchor.ref, "work")),
    fact.type === "base.moved" && push(fact.commit, "tip"),
    CHANGE_LUGGAGE.includes(fact.type) && packLuggage(run),
  ]);
}
