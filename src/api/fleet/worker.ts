/** `autoloop worker`: one machine's share of the fleet's work. */

import { hostname } from "node:os";
import { resolve } from "node:path";
import { installedAgents } from "../../agents/resolve.js";
import { type Abilities, advertise, enlist, resign } from "../../fleet/roster.js";
import { Taker } from "../../fleet/taker.js";
import { sleepUntil } from "../../host/clock.js";
import { databaseUrl } from "../../host/database-url.js";
import { badInput } from "../../host/errors.js";
import { learnSecrets } from "../../host/secrets.js";
import { Supervisor } from "../../host/supervisor.js";
import { readHubConfig, withoutChannelSecrets } from "../../hub/config.js";
import { withJournal } from "../../journal/journal.js";
import { asOwner } from "../../journal/lease.js";
import { Remote } from "../../workspace/remote.js";
import { findCheckout } from "../../workspace/repository.js";
import { type Place, type PlaceOptions, personsPlace, placeOf } from "../drive/options.js";
import { FarPlans } from "./far-plans.js";
import type { Clone, Handler, WorkerContext } from "./handler.js";
import { performItem } from "./item.js";
import { performJob } from "./job.js";

const HANDLERS: Record<string, Handler> = { item: performItem, job: performJob };

const MOST_CAPACITY = 256;
const WITHDRAWN_MS = 300_000;
const UPKEEP_EVERY_MS = 5_000;

export type WorkerOptions = PlaceOptions & {
  /** Default: the host's name. */
  name?: string;
  /** How many runs it drives at once. Default: 1. */
  capacity?: number;
  /** Clones of the projects that it works on. Default: the current folder, if it is one. */
  projects?: string[];
  /** Takes no more, and finishes what it has. */
  drain: AbortSignal;
  /** Stops what it has, for another worker to go on with. */
  signal: AbortSignal;
  log(line: string): void;
  onReady(abilities: Abilities & { capacity: number }): void;
};

export async function work({ name = hostname(), capacity = 1, log, ...options }: WorkerOptions): Promise<void> {
  const place = personsPlace(options, "worker");
  const env = withoutChannelSecrets(place.env, readHubConfig(place.env));
  if (!/^[\w][\w.-]{0,63}$/.test(name))
    throw badInput(
      "bad_worker",
      `"${name}" cannot name a worker.`,
      "Give --name up to 64 letters, digits, dots and dashes.",
    );
  if (!Number.isInteger(capacity) || capacity < 1 || capacity > MOST_CAPACITY)
    throw badInput("bad_worker", `--capacity must be a whole number from 1 to ${MOST_CAPACITY}.`, "Try --capacity 2.");
  if (!databaseUrl(place)) {
    const next = "Set AUTOLOOP_DATABASE_URL to the fleet's database, as in postgres://autoloop@db.example/autoloop";
    throw badInput("no_database", "A worker takes its work from a journal on PostgreSQL.", next);
  }
  learnSecrets(place.env);
  const clones = await clonesOf(options.projects ?? [], place);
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
      const { startBoss } = await import("../../fleet/boss.js");
      const boss = cleanUp.adopt(await startBoss(journal.url ?? "", "worker"), (it) => it.stop({ graceful: true }));
      await enlist(journal, owner, abilities(), capacity);
      cleanUp.defer(() => resign(journal, owner));
      const drain = AbortSignal.any([options.drain, options.signal]);
      const tell = () => advertise(journal, owner, abilities(), drain.aborted);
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
      await Promise.all([taker.serve(), keepUp()]);
    }),
  );
}

const unknownKind = (kind: string) =>
  badInput("unknown_errand", `This worker cannot do work of the kind "${kind}".`, "Upgrade its autoloop.");

/** Nothing is spent on a project whose checkpoints could not be pushed. */
async function clonesOf(named: string[], { dir, env }: Place): Promise<Map<string, Clone>> {
  const clones = new Map<string, Clone>();
  for (const folder of named.length > 0 ? named : [dir]) {
    const repository = await findCheckout(placeOf({ cwd: resolve(dir, folder), env }).dir, env);
    if (!repository && named.length === 0) continue;
    const remote = repository && (await Remote.of(repository));
    if (!repository || !remote) {
      const next = "Clone the project from the remote that the fleet shares, and name that clone.";
      throw badInput("no_remote", `${folder} is not a git clone with a remote named origin.`, next);
    }
    await remote.probe();
    clones.set(remote.project, { repository, remote });
  }
  return clones;
}
