import { join } from "node:path";
import { Run } from "../engine/run.js";
import { badInput } from "../host/errors.js";
import { runDir } from "../host/home.js";
import { tryLock } from "../host/lock.js";
import { endOrphansOf } from "../host/supervisor.js";
import type { Journal } from "../journal/journal.js";
import { asOwner, isAlive, type Lease } from "../journal/lease.js";
import type { View } from "../journal/log.js";
import type { Repository } from "../workspace/repository.js";
import { Workspace } from "../workspace/workspace.js";
import type { LoopEvent, Place } from "./options.js";

type Holding = {
  journal: Journal;
  runId: string;
  repository: Repository;
  place: Place;
  listener: (event: LoopEvent) => void;
  /** Takes the run's lease, once the checkout is ours. */
  claim(owner: string): Promise<{ lease: Lease; view: View }>;
};

/** Holds a run and its checkout for as long as `use` takes. Nobody else can drive either meanwhile. */
export async function holdRun<T>(holding: Holding, use: (run: Run) => Promise<T>): Promise<T> {
  const { journal, runId, repository, place, listener } = holding;
  // The lock lies in the repository, so that it holds between journals too.
  const checkout = tryLock(join(repository.gitDir, "autoloop.lock"));
  const holders = await journal.database
    .selectFrom("runs")
    .select(["id", "lease_owner"])
    .where("outcome", "is", null)
    .where("root", "=", repository.root)
    .execute();
  if (!checkout)
    throw checkoutBusy(repository, holders.find(({ lease_owner }) => isAlive(journal.home, lease_owner))?.id);
  try {
    // A killed engine's watchdog may not have finished yet, or may have been killed with it.
    for (const { lease_owner } of holders) if (lease_owner) await endOrphansOf(lease_owner);
    return await asOwner(journal, runId, async (owner) => {
      const { lease, view } = await holding.claim(owner);
      const workspace = await Workspace.open(repository, view.state.spec, runId, runDir(journal.home, runId));
      const run = new Run(view, { journal, lease, workspace, env: place.env, listener });
      try {
        return await use(run);
      } finally {
        run.supervisor.close();
        await workspace.checkpoints.close();
      }
    });
  } finally {
    checkout.release();
  }
}

function checkoutBusy({ root }: Repository, runId: string | undefined): Error {
  const stop = runId ? `run \`autoloop stop ${runId}\`` : "stop it";
  const message = `${runId ? `Run ${runId}` : "Another run"} is already working in ${root}.`;
  return badInput("checkout_busy", message, `Wait for it, ${stop}, or use a separate git worktree.`);
}
