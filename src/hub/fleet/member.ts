/** A hub on a shared journal. Of all that are up, one leads: the clock, the queue and the channels are its alone. */
import type { Journal } from "../../journal/journal.js";
import { asOwner, isAlive } from "../../journal/lease.js";
import { machineOf } from "../../journal/machine.js";
import type { Database } from "../../journal/schema.js";
import { atomically } from "../../journal/transaction.js";
import type { HubConfig } from "../config.js";
import type { Rule, Rules } from "../rules/rules.js";
import { JobsOut } from "./errands.js";
import { type Folder, foldersOf } from "./folders.js";
import { type Placer, placerOf } from "./placing.js";

export type Member = {
  /** Asked in a transaction, the answer holds until its commit, which fences out a leader that was frozen. */
  leads(database: Database): Promise<boolean>;
  /** Takes the lead if no live hub has it. Resolves to the machine that has it now, or null for this one. */
  stand(): Promise<string | null>;
  /** Finds which project each rule works in. It runs git, so it is called outside any transaction. */
  learn(rules: Rules): Promise<void>;
  placer: Placer;
  /** For one term as the leader. */
  jobsOut(): JobsOut;
  leave(): Promise<void>;
};

export async function joinFleet(journal: Journal, config: HubConfig, env: NodeJS.ProcessEnv): Promise<Member> {
  const { database } = journal;
  const machine = machineOf(journal.home);
  const [joined, leaving] = [Promise.withResolvers<string>(), Promise.withResolvers<void>()];
  const left = asOwner(journal, null, async (owner) => {
    const row = { owner, leads: 0 as const, started_at: Date.now() };
    await database
      .insertInto("hubs")
      .values({ ...row, machine })
      .onConflict((conflict) => conflict.column("machine").doUpdateSet(row))
      .execute();
    joined.resolve(owner);
    await leaving.promise;
    await database.deleteFrom("hubs").where("owner", "=", owner).execute();
  });
  left.catch(joined.reject);
  const owner = await joined.promise;

  const leader = (within: Database) => within.selectFrom("hubs").selectAll().where("leads", "=", 1).executeTakeFirst();
  async function rival(within: Database): Promise<string | null> {
    const row = await leader(within);
    return row && row.owner !== owner && (await isAlive({ ...journal, database: within }, row.owner))
      ? row.machine
      : null;
  }
  const itself = { machine, name: config.name, capacity: config.capacity, env };
  let folders = new Map<Rule["cwd"], Folder>();
  return {
    leads: async (within) => (await leader(within))?.owner === owner,
    // The first look takes no lock, since a hub that stands by asks often.
    stand: async () =>
      (await rival(database)) ??
      atomically(database, async (transaction) => {
        const ahead = await rival(transaction);
        if (ahead) return ahead;
        await transaction.updateTable("hubs").set({ leads: 0 }).execute();
        await transaction.updateTable("hubs").set({ leads: 1 }).where("owner", "=", owner).execute();
        return null;
      }),
    async learn(rules) {
      folders = await foldersOf(rules, env);
    },
    placer: placerOf(journal, itself, (cwd) => folders.get(cwd)),
    jobsOut: () => new JobsOut(journal),
    leave() {
      leaving.resolve();
      return left;
    },
  };
}
