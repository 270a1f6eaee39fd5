/** pg-boss, set for work that lasts hours and must move within seconds of its worker's death. */
import { fromKysely, PgBoss } from "pg-boss";
import type { Database } from "../journal/schema.js";
import type { Server } from "../journal/server.js";

const QUEUE_OPTIONS = {
  notify: true,
  // The shortest heartbeat and the longest life that pg-boss allows.
  heartbeatSeconds: 10,
  expireInSeconds: 14 * 86_400,
  // An errand counts its own mishaps, and most returns are none.
  retryLimit: 2 ** 31 - 1,
  deleteAfterSeconds: 3_600,
};

const FOR_WORKERS = { superviseIntervalSeconds: 1, monitorIntervalSeconds: 1, max: 2 };

const NOT_ALLOWED = "42501";

export type Boss = PgBoss;

export async function startBoss({ connection, isPooled, explain }: Server, role: "sender" | "worker"): Promise<Boss> {
  const boss = new PgBoss({
    ...connection,
    // A pooler may not keep the session that listens.
    useListenNotify: role === "worker" && !isPooled,
    schedule: false,
    ...(role === "worker" ? FOR_WORKERS : { supervise: false, max: 1 }),
  });
  // It tries again by itself, and the journal tells of an outage.
  boss.on("error", () => {});
  return boss.start().catch(async (error) => {
    await boss.stop({ graceful: false }).catch(() => {});
    throw role === "worker" || error.code === NOT_ALLOWED ? explain(error) : error;
  });
}

/** The job exists only if the transaction commits. */
export const sendWithin = (boss: Boss, transaction: Database, queue: string, id: string) =>
  boss.send(queue, null, { id, db: fromKysely(transaction) });

export const makeQueue = (boss: Boss, queue: string) => boss.createQueue(queue, QUEUE_OPTIONS);
