/** `autoloop worker`: one machine's share of the fleet's work. */

import assert from "node:assert";
import { installedAgents } from "../../agents/resolve.js";
import { type Abilities, advertise, enlist, resign } from "../../fleet/roster.js";
import { Taker } from "../../fleet/taker.js";
import { sleepUntil } from "../../host/clock.js";
import { badInput } from "../../host/errors.js";
import { Supervisor } from "../../host/supervisor.js";
import { withJournal } from "../../journal/journal.js";
import { asOwner } from "../../journal/lease.js";
import { FarPlans } from "./far-plans.js";
import type { Handler, WorkerContext } from "./handler.js";
import { performItem } from "./item.js";
import { performJob } from "./job.js";
import { type SetupOptions, setUpWorker } from "./worker-setup.js";

const HANDLERS: Record<string, Handler> = { item: performItem, job: performJob };

const WITHDRAWN_MS = 300_000;
const UPKEEP_EVERY_MS = 5_000;

export type WorkerOptions = SetupOptions & {
  /** Takes no more, and finishes what it has. */
  drain: AbortSignal;
  /** Stops what it has, for another worker to go on with. */
  signal: AbortSignal;
  log(line: string): void;
  onReady(abilities: Abilities & { capacity: number }): void;
};

export async function work({ log, ...options }: WorkerOptions): Promise<void> {
  const { name, capacity, place, env, clones } = await setUpWorker(options);
  const installed = installedAgents(env);
  const withdrawnUntil = new Map<string, number>();
  const abilities = (): Abilities => ({
    name,
    agents: installed.filter((agent) => (withdrawnUntil.get(agent) ?? 0) <= Date.now()),
    // Work that needs no project is anyone's.
    projects: ["", ...clones.keys()],
  });

  await withJournal(place, (journal) =>
    asOwner(journal, null, async (owner) => {
      await using cleanUp = new AsyncDisposableStack();
      assert(journal.server);
      const { startBoss } = await import("../../fleet/boss.js");
      const boss = cleanUp.adopt(await startBoss(journal.server, "worker"), (it) => it.stop({ graceful: true }));
      await enlist(journal, owner, abilities(), capacity);
      cleanUp.defer(() => resign(journal, owner));
      const drain = AbortSignal.any([options.drain, options.signal]);
      const tell = () => advertise(journal, owner, abilities(), capacity, drain.aborted);
      const worker: WorkerContext = {
        ...{ journal, owner, name, env, clones, log },
        supervisor: cleanUp.adopt(new Supervisor(owner), (it) => it.close()),
        plans: new FarPlans(journal, name),
        withdraw: (agents) => {
          for (const agent of agents) withdrawnUntil.set(agent, Date.now() + WITHDRAWN_MS);
          return tell();
        },
      };
      const taker = new Taker({
        ...{ journal, boss, owner, capacity, abilities, log },
        perform: (errand) => HANDLERS[errand.kind]?.(worker, errand) ?? Promise.reject(unknownKind(errand.kind)),
      });
      for (const signal of [drain, options.signal]) {
        if (signal.aborted) taker.drain(options.signal.aborted);
        signal.addEventListener("abort", () => taker.drain(options.signal.aborted));
      }
      const repositories = [...clones.values()].map(({ repository }) => repository);
      const keepUp = async () => {
        while (!drain.aborted) {
          await worker.plans.sweep(repositories).catch((error) => log(`Tidying up failed: ${error.message}`));
          await sleepUntil(Date.now() + UPKEEP_EVERY_MS, drain);
          await tell();
        }
      };
      options.onReady({ ...abilities(), projects: [...clones.keys()], capacity });
      const serving = taker.serve();
      await Promise.all([serving, keepUp()]).catch(async (error) => {
        taker.drain(true);
        await serving;
        throw error;
      });
    }),
  );
}

const unknownKind = (kind: string) =>
  badInput("unknown_errand", `This worker cannot do work of the kind "${kind}".`, "Upgrade its autoloop.");
