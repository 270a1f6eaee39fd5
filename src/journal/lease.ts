import { rmSync } from "node:fs";
import { join } from "node:path";
import type { ExpressionBuilder } from "kysely";
import { badInput } from "../host/errors.js";
import { privateDir } from "../host/home.js";
import { randomId } from "../host/id.js";
import { isLocked, tryLock } from "../host/lock.js";
import type { Journal } from "./journal.js";
import { lockPlaceOf } from "./machine.js";
import type { Database, Tables } from "./schema.js";
import { atomically } from "./transaction.js";

/** The right to drive a run. Each takeover raises the epoch, which fences out the holder before. */
export type Lease = {
  runId: string;
  owner: string;
  epoch: number;
  /** The holder before, if it died holding the lease. */
  deadOwner: string | null;
};

const lockFile = (home: string, owner: string) => join(home, "owners", owner);

/** Whether a process of this machine holds that name. */
export const holdsLock = (home: string, owner: string) => isLocked(lockFile(home, owner));

/** On a shared journal it must also have been heard from. This may be called inside a transaction. */
export async function isAlive({ home, server }: Journal, owner: string | null): Promise<boolean> {
  if (owner === null) return false;
  if (!server) return holdsLock(home, owner);
  const machine = await server.owners.heardOn(owner);
  return machine !== null && (machine !== lockPlaceOf(home) || holdsLock(home, owner));
}

/** Runs, each with whether a live process drives it. */
export const withLife = <Row extends { lease_owner: string | null }>(journal: Journal, rows: Row[]) =>
  Promise.all(rows.map(async (row) => ({ ...row, alive: await isAlive(journal, row.lease_owner) })));

/** Runs `use` under a new owner name, whose lock file and heartbeat prove that this process lives. It frees `runId` after. */
export async function asOwner<T>(
  journal: Journal,
  runId: string | null,
  use: (owner: string) => Promise<T>,
): Promise<T> {
  const owner = randomId(32);
  privateDir(join(journal.home, "owners"));
  const lock = tryLock(lockFile(journal.home, owner));
  let heartbeat: AsyncDisposable | undefined;
  try {
    heartbeat = await journal.server?.owners.join(owner, lockPlaceOf(journal.home));
    return await use(owner);
  } finally {
    if (runId)
      await journal.database
        .updateTable("runs")
        .set({ lease_owner: null })
        .where("id", "=", runId)
        .where("lease_owner", "=", owner)
        .execute()
        // Dropping the lock frees the lease just as well, even on a full disk.
        .catch(() => {});
    await heartbeat?.[Symbol.asyncDispose]();
    lock?.release();
    rmSync(lockFile(journal.home, owner), { force: true });
  }
}

/** For one who has other proof that the run is theirs. It takes the runs under it too, whose drivers may be alive. */
export function seizeLease(journal: Journal, runId: string, owner: string): Promise<Lease> {
  return atomically(journal.database, async (database) => {
    await database
      .updateTable("runs")
      .set((row) => ({ lease_owner: null, lease_epoch: row("lease_epoch", "+", 1) }))
      .where(isOrIsUnder(runId))
      .where("lease_owner", "is not", null)
      .execute();
    return takeLease({ ...journal, database }, runId, owner);
  });
}

const isOrIsUnder =
  (runId: string) =>
  ({ eb, or, between }: ExpressionBuilder<Tables, "runs">) =>
    or([eb("id", "=", runId), between("id", `${runId}.`, `${runId}/`)]);

/** Refuses all further writes by those who drive a run on that machine, and the runs under it. */
export const fenceOut = (database: Database, runId: string, machine: string) =>
  database
    .updateTable("runs")
    .set((row) => ({ lease_epoch: row("lease_epoch", "+", 1) }))
    .where(isOrIsUnder(runId))
    .where("machine", "=", machine)
    .execute();

/** For an owner that lives on: frees a run and all that are under it. */
export const releaseLease = ({ database }: Journal, runId: string, owner: string) =>
  database
    .updateTable("runs")
    .set({ lease_owner: null })
    .where(isOrIsUnder(runId))
    .where("lease_owner", "=", owner)
    .execute();

export const firstLease = (runId: string, owner: string): Lease => ({ runId, owner, epoch: 1, deadOwner: null });

export function takeLease(journal: Journal, runId: string, owner: string): Promise<Lease> {
  const { home, database } = journal;
  return atomically(database, async (transaction) => {
    const { lease_owner: deadOwner, lease_epoch } = await transaction
      .selectFrom("runs")
      .select(["lease_owner", "lease_epoch"])
      .where("id", "=", runId)
      .executeTakeFirstOrThrow();
    // A parent takes its children up again under its own name.
    if (deadOwner !== owner && (await isAlive(journal, deadOwner))) {
      throw badInput("run_busy", `Run ${runId} is still running.`, `Let it finish, or run \`autoloop stop ${runId}\`.`);
    }
    const epoch = lease_epoch + 1;
    await transaction
      .updateTable("runs")
      .set({ lease_owner: owner, lease_epoch: epoch })
      .where("id", "=", runId)
      .execute();
    // One that was only frozen still needs its lock.
    if (deadOwner && !holdsLock(home, deadOwner)) rmSync(lockFile(home, deadOwner), { force: true });
    return { runId, owner, epoch, deadOwner };
  });
}
