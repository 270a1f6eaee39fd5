import { MergeQueue } from "../../engine/queue.js";
import { Run } from "../../engine/run.js";
import { badInput } from "../../host/errors.js";
import { runDir } from "../../host/home.js";
import { endOrphansOf, Supervisor } from "../../host/supervisor.js";
import type { Journal } from "../../journal/journal.js";
import { asOwner, type Lease, withLife } from "../../journal/lease.js";
import type { View } from "../../journal/log.js";
import { Remote } from "../../workspace/remote.js";
import { lockCheckout, type Repository } from "../../workspace/repository.js";
import { Workspace } from "../../workspace/workspace.js";
import type { LoopEvent, Place } from "./options.js";

type Holding = {
  journal: Journal;
  runId: string;
  /** The user's checkout. */
  checkout: string;
  place: Place;
  listener: (event: LoopEvent) => void;
  holdsSlot?: boolean;
  /** Leaves all of git's work to the first checkpoint. */
  opensLate?: boolean;
  /** The working tree that the run writes, made if need be. */
  open(supervisor: Supervisor): Promise<Repository>;
  /** Takes the run's lease, once that tree is ours. */
  claim(owner: string, repository: Repository): Promise<{ lease: Lease; view: View }>;
};

/** Holds a run and its working tree for as long as `use` takes. Nobody else can drive either meanwhile. */
export function holdRun<T>(holding: Holding, use: (run: Run) => Promise<T>): Promise<T> {
  const { journal, runId, place, listener, holdsSlot } = holding;
  return asOwner(journal, runId, async (owner) => {
    await using cleanUp = new AsyncDisposableStack();
    const supervisor = cleanUp.adopt(new Supervisor(owner), (it) => it.close());
    const repository = await holding.open(supervisor);
    cleanUp.use(repository.git.keepWarm());
    const lock = cleanUp.adopt(lockCheckout(repository), (it) => it?.release());
    const others = await unfinishedIn(journal, holding.checkout);
    const rival = others.find(
      ({ id, alive, branch }) => alive && (repository.root === holding.checkout ? !branch : id === runId),
    );
    if (!lock) throw checkoutBusy(repository, rival?.id);
    // A killed engine's watchdog may not have finished yet, or may have been killed with it.
    for (const { alive, lease_owner } of others) if (lease_owner && !alive) await endOrphansOf(lease_owner);

    const { lease, view } = await holding.claim(owner, repository);
    const of = [repository, view.state.spec, runId, runDir(journal.home, runId)] as const;
    const workspace = holding.opensLate ? new Workspace(...of) : await Workspace.open(...of);
    cleanUp.defer(() => workspace.checkpoints.close());
    cleanUp.defer(() => workspace.anchor.flush());
    return await use(
      new Run(view, {
        journal,
        lease,
        workspace,
        supervisor,
        queue: new MergeQueue(),
        env: place.env,
        listener,
        holdsSlot,
        remote: view.state.spec.site?.project ? await Remote.of(repository) : null,
      }),
    );
  });
}

async function unfinishedIn(journal: Journal, checkout: string) {
  const rows = await journal.database
    .selectFrom("runs")
    .select(["id", "lease_owner", "branch"])
    .where("outcome", "is", null)
    .where("parent_id", "is", null)
    .where("root", "=", checkout)
    .execute();
  return withLife(journal, rows);
}

function checkoutBusy({ root }: Repository, runId: string | undefined): Error {
  const stop = runId ? `run \`autoloop stop ${runId}\`` : "stop it";
  const message = `${runId ? `Run ${runId}` : "Another run"} is already working in ${root}.`;
  return badInput("checkout_busy", message, `Wait for it, ${stop}, or start yours with --worktree.`);
}
