/** A worker's part in a plan: it drives one item, from its last checkpoint, until its work is accepted. */
import assert from "node:assert";
import type { Effect } from "../../core/decide.js";
import { oneLine } from "../../core/format.js";
import { SHARED_TROUBLE } from "../../core/graph.js";
import { spentBudget } from "../../core/limits.js";
import type { Item } from "../../core/spec.js";
import type { RunState } from "../../core/state.js";
import { passOnGuidance } from "../../engine/children.js";
import { drive } from "../../engine/drive.js";
import { unpackLuggage } from "../../engine/luggage.js";
import { PlanCopy } from "../../engine/plan/copy.js";
import type { ItemErrand } from "../../engine/plan/fleet-items.js";
import { pristineAt } from "../../engine/plan/slots.js";
import { isOverdrawn, isSpending, maySpend, spentBy } from "../../engine/purse.js";
import { type Listener, Run, STOP_REQUESTED } from "../../engine/run.js";
import { takeOwed } from "../../engine/unrecorded.js";
import { ableWorkers } from "../../fleet/roster.js";
import { GIVE_BACK, type Taken } from "../../fleet/taker.js";
import { sleepUntil } from "../../host/clock.js";
import { runDir } from "../../host/home.js";
import { type Lease, releaseLease, seizeLease } from "../../journal/lease.js";
import { append, loadRun, type View } from "../../journal/log.js";
import { machineOf } from "../../journal/machine.js";
import { atomically } from "../../journal/transaction.js";
import { relocated, withLocalAgents } from "../../workflows/relocate.js";
import { CHECKPOINTS } from "../../workspace/anchor.js";
import { Workspace } from "../../workspace/workspace.js";
import { isDriven } from "../drive/steer.js";
import type { FarPlan } from "./far-plan.js";
import type { Clone, Handler, WorkerContext } from "./handler.js";

const WATCH_EVERY_MS = 250;

type Stay = { worker: WorkerContext; errand: Taken; clone: Clone; plan: FarPlan; item: Item };

export const performItem: Handler = async (worker, errand) => {
  const { journal, owner, log } = worker;
  const { runId } = errand.data as ItemErrand;
  const clone = worker.clones.get(errand.needs.project ?? "");
  // The lease comes first, so that whoever had the item before can add nothing more.
  const lease = await atomically(journal.database, async (database) => {
    await errand.fence(database);
    return seizeLease({ ...journal, database }, runId, owner);
  });
  await using cleanUp = new AsyncDisposableStack();
  cleanUp.defer(async () => void (await releaseLease(journal, runId, owner)));
  const known = await loadRun(journal.database, runId);
  const { spec, ending, accepted } = known.state;
  const { item } = spec;
  assert(item && clone);
  if (accepted || (ending && ending.stopReason !== "interrupted") || errand.signal.aborted) return null;

  const { plan } = cleanUp.use(await worker.plans.visit(item.parentId, clone.repository));
  const stay = { worker, errand, clone, plan, item };
  log(`${runId}: ${oneLine(item.title, 100)}`);
  const run = await settleIn(stay, known, lease, cleanUp).catch((error) => {
    if (!errand.signal.aborted) throw error;
  });
  if (!run) return null;
  const result = await driveHere(stay, run);
  log(
    `${runId}: ${result === GIVE_BACK ? "left to another worker" : (run.state.ending?.detail ?? (run.state.accepted ? "sent to land" : "stopped"))}`,
  );
  return result;
};

/** Puts the item's files in a worktree, and its move on record. */
async function settleIn(stay: Stay, known: View, lease: Lease, cleanUp: AsyncDisposableStack): Promise<Run> {
  const { worker, errand, clone, plan, item } = stay;
  const { journal, env, supervisor, log } = worker;
  const [{ runId, state }, { signal }, { repository: main, remote }] = [known, errand, clone];
  const tell = (message: string) => {
    log(`${runId}: ${message}`);
    plan.tell({ type: "warning", message: `On the worker ${worker.name}: ${message}` }).catch(() => {});
  };
  const warn: Listener = (event) => event.type === "warning" && tell(event.message);
  const [{ spec: whole }] = await Promise.all([
    plan.latest(),
    remote.fetch(runId, { signal, warn: tell }, item.parentId),
    // All that is on record has been pushed. An earlier stay's other checkpoints may hold what the remote refuses.
    main.git.run(["update-ref", "-d", CHECKPOINTS + runId], { allow: [1, 128] }),
  ]);
  // An earlier machine has left out the fallbacks that it lacks.
  const own = withLocalAgents({ ...state.spec, lineup: whole.lineup }, main.root, env);
  const pristine = await pristineAt(main, state.baseCommit ?? (await remote.fetchedTip(item.parentId)));
  assert(pristine && own.site && whole.workflow.kind === "graph", "the remote lacks the commit that the item lies on");

  const { slot } = cleanUp.use(plan.worktrees.borrow(state.spec.root));
  const user = { supervisor, env, signal, state: { spec: { ...own, checkout: main.root } }, parts: { listener: warn } };
  const repository = await plan.worktrees.at(slot, pristine.commit, user);
  const site = { ...own.site, machine: machineOf(journal.home), worker: worker.name };
  const spec = relocated(own, { root: repository.root, checkout: main.root, site });
  const store = runDir(journal.home, runId);
  const workspace = await Workspace.open(repository, spec, runId, store, { pristine });
  cleanUp.defer(() => workspace.checkpoints.close());
  cleanUp.defer(() => workspace.anchor.flush());
  if (state.tree) await workspace.bringBack(state.tree, { isSettled: true });
  await unpackLuggage(journal, runId, repository.root);

  let view = await append(journal.database, known, { type: "run.moved", spec }, lease);
  // A worker that was told to leave has stopped it.
  if (state.ending || state.stopRequested)
    view = await append(journal.database, view, { type: "run.resumed", spec }, lease);
  let admitted = 0;
  const copy = new PlanCopy(whole.workflow.plan, item.key, repository.root, store);
  const run: Run = new Run(
    { ...view, fresh: [] },
    {
      ...{ journal, lease, workspace, supervisor, env, remote, queue: plan.queue },
      listener(event) {
        warn(event);
        if (maySpend(event)) run.inBackground(plan.charge(errand, item.key, () => spentBy(run.state, admitted)));
      },
      parent: {
        ...copy.lending(() => errand.data as ItemErrand),
        async admit(call) {
          const refusal = await plan.admit(errand, item.key, run.state, call);
          admitted = refusal ? 0 : call.iteration;
          return refusal;
        },
      },
    },
  );
  return run;
}

/** This machine's login is at fault, and another's may not be. */
const isOurTrouble = (effect: Effect) =>
  effect.type === "sleep"
    ? effect.reason === "usage_limit"
    : effect.type === "end" && SHARED_TROUBLE.includes(effect.ending.stopReason);

async function driveHere({ worker, errand, plan, item }: Stay, run: Run): Promise<typeof GIVE_BACK | null> {
  const { journal } = worker;
  const [stop, done] = [new AbortController(), new AbortController()];
  // One that comes with no money left ends by itself. Were it stopped first, it would be sent again for ever.
  const hasMoney = !spentBudget(run.state);
  const look = async () => {
    const whole = await plan.latest();
    const isAbandoned = whole.ending || whole.stopRequested || !(await isDriven(journal, item.parentId));
    if (isAbandoned || (hasMoney && isOverdrawn(whole) && isSpending(run.state))) stop.abort();
    else await passOnGuidance(whole, run);
  };
  const watch = async () => {
    for (; !done.signal.aborted; await sleepUntil(Date.now() + WATCH_EVERY_MS, done.signal)) await look();
  };
  let givesBack = false;
  const handsOver = async (effect: Effect, { accepted }: RunState) => {
    if (accepted) return true;
    if (!isOurTrouble(effect)) return false;
    const others = (await ableWorkers(journal, errand.needs)).filter(({ name }) => name !== worker.name);
    givesBack = others.length > 0;
    if (givesBack) await worker.withdraw(errand.needs.agents);
    return givesBack;
  };
  await look();
  const watching = watch();
  run.inBackground(watching);
  try {
    await drive(run, AbortSignal.any([errand.signal, stop.signal]), handsOver);
  } catch (error) {
    // It was stopped while it waited for the remote.
    if (error !== STOP_REQUESTED) throw error;
  } finally {
    done.abort();
    await Promise.allSettled([watching]);
    const usage = takeOwed(run.id);
    if (usage) await plan.tell({ type: "spend.late", usage });
  }
  await plan.charge(errand, item.key, () => spentBy(run.state));
  return givesBack ? GIVE_BACK : null;
}
