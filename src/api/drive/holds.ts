/** The agents that get no work for now, and a person's word that they may again. */

import type { Hold } from "../../core/failover.js";
import { listSome } from "../../core/format.js";
import { iso } from "../../host/clock.js";
import { badInput } from "../../host/errors.js";
import { holdsInForce } from "../../journal/holds.js";
import { withJournal } from "../../journal/journal.js";
import type { Database } from "../../journal/schema.js";
import { atomically } from "../../journal/transaction.js";
import { type PlaceOptions, personsPlace, placeOf } from "./options.js";

export type HoldListing = Omit<Hold, "until"> & {
  /** When it is tried again. */
  until: string;
  /** The run that found it. */
  runId: string;
};

const listing = ({ agent, cause, held_until, message, run_id }: Awaited<ReturnType<typeof holdsInForce>>[number]) => ({
  ...{ agent, cause, until: iso(held_until), message, runId: run_id },
});

export const listHolds = async (database: Database): Promise<HoldListing[]> =>
  (await holdsInForce(database)).map(listing);

export const holds = (options: PlaceOptions = {}) =>
  withJournal(placeOf(options), ({ database }) => listHolds(database));

/** Ends the holds on one agent, or all, and gives them. Whatever waited tries again at once, and may find them anew. */
export function liftHolds(agent?: string, options: PlaceOptions = {}): Promise<HoldListing[]> {
  return withJournal(personsPlace(options, "holds lift"), ({ database }) =>
    atomically(database, async (transaction) => {
      const all = await holdsInForce(transaction);
      const lifted = all.filter((hold) => agent === undefined || hold.name === agent || hold.agent === agent);
      if (agent !== undefined && lifted.length === 0) {
        const next = all.length > 0 ? `These are: ${listSome(all.map((hold) => hold.agent))}.` : "No agent is.";
        throw badInput("not_held", `${agent} is not held.`, next);
      }
      for (const { account } of lifted) await transaction.deleteFrom("holds").where("account", "=", account).execute();
      // The hub's jobs ask again, and those whose agent is still held go back to waiting without a call.
      await transaction.updateTable("agent_states").set({ held_until: null }).execute();
      return lifted.map(listing);
    }),
  );
}
