/** Who the workers are, and what each can take. */

import { sql } from "kysely";
import { badInput } from "../host/errors.js";
import type { Journal } from "../journal/journal.js";
import { isAlive } from "../journal/lease.js";
import { machineOf } from "../journal/machine.js";
import { atomically } from "../journal/transaction.js";

/** What a piece of work asks of a worker. `agents` are rows of the agent table. A named `worker` need not have more. */
export type Needs = { project: string | null; agents: string[]; worker?: string };

export type Abilities = { name: string; agents: string[]; projects: string[] };

export type Worker = Abilities & {
  machine: string;
  capacity: number;
  /** How many errands it has. */
  busy: number;
  state: "up" | "draining" | "lost";
  startedAt: number;
};

export const canTake = ({ name, agents, projects }: Abilities, needs: Needs) =>
  needs.worker
    ? needs.worker === name
    : projects.includes(needs.project ?? "") && needs.agents.every((agent) => agents.includes(agent));

/** One that was lost longer ago is no longer news. */
const HEARD_TODAY = sql<string>`(select owner from owners where seen_at > now() - interval '1 day')`;

/** By name. There are none on SQLite. */
export async function listWorkers(journal: Journal): Promise<Worker[]> {
  if (!journal.url) return [];
  const rows = await journal.database
    .selectFrom("workers")
    .selectAll()
    .select(({ selectFrom }) =>
      selectFrom("errands")
        .select(({ fn }) => fn.countAll<number>().as("count"))
        .whereRef("errands.owner", "=", "workers.owner")
        .where("result", "is", null)
        .as("busy"),
    )
    .where("owner", "in", HEARD_TODAY)
    .orderBy("name")
    .execute();
  return Promise.all(
    rows.map(async ({ name, owner, machine, capacity, draining, busy, ...row }) => ({
      ...{ name, machine, capacity, busy: busy ?? 0, startedAt: row.started_at },
      ...{ agents: JSON.parse(row.agents), projects: JSON.parse(row.projects) },
      state: !(await isAlive(journal, owner)) ? "lost" : draining ? "draining" : "up",
    })),
  );
}

export const ableWorkers = async (journal: Journal, needs: Needs) =>
  (await listWorkers(journal)).filter((worker) => worker.state === "up" && canTake(worker, needs));

const columnsOf = ({ agents, projects }: Abilities) => ({
  agents: JSON.stringify(agents),
  projects: JSON.stringify(projects),
});

/** It takes the place of a namesake that has died. */
export function enlist(journal: Journal, owner: string, abilities: Abilities, capacity: number): Promise<void> {
  const { name } = abilities;
  const row = { name, owner, capacity, machine: machineOf(journal.home), started_at: Date.now() };
  return atomically(journal.database, async (database) => {
    const other = await database.deleteFrom("workers").where("name", "=", name).returningAll().executeTakeFirst();
    if (other && (await isAlive({ ...journal, database }, other.owner))) {
      const next = "Give this one another with --name. One that has just died frees its name within 10 seconds.";
      throw badInput("worker_exists", `A worker on ${other.machine} has the name ${name} already.`, next);
    }
    await database
      .insertInto("workers")
      .values({ ...row, ...columnsOf(abilities) })
      .execute();
  });
}

/** A namesake may have taken its place while it was silent. It comes back if that one has gone, and throws if not. */
export async function advertise(
  journal: Journal,
  owner: string,
  abilities: Abilities,
  capacity: number,
  isDraining: boolean,
) {
  const { database } = journal;
  const [{ agents }, draining] = [columnsOf(abilities), isDraining ? (1 as const) : (0 as const)];
  const row = await database
    .selectFrom("workers")
    .select(["agents", "draining"])
    .where("owner", "=", owner)
    .executeTakeFirst();
  if (!row && !isDraining) await enlist(journal, owner, abilities, capacity);
  // Every write takes the journal's one lock, and a read takes none.
  if (row && (row.agents !== agents || row.draining !== draining))
    await database.updateTable("workers").set({ agents, draining }).where("owner", "=", owner).execute();
}

export async function resign({ database }: Journal, owner: string): Promise<void> {
  await database.deleteFrom("workers").where("owner", "=", owner).execute();
}
