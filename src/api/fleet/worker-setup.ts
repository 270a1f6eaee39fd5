/** What a worker is started with. Whatever is wrong with that is refused here, before it joins the fleet. */
import { hostname } from "node:os";
import { resolve } from "node:path";
import { databaseUrl } from "../../host/database-url.js";
import { badInput } from "../../host/errors.js";
import { learnSecrets } from "../../host/secrets.js";
import { readHubConfig, withoutChannelSecrets } from "../../hub/config.js";
import { Remote } from "../../workspace/remote.js";
import { findCheckout } from "../../workspace/repository.js";
import { type Place, type PlaceOptions, personsPlace, placeOf } from "../drive/options.js";
import type { Clone } from "./handler.js";

const MOST_CAPACITY = 256;

export type SetupOptions = PlaceOptions & {
  /** Default: the host's name. */
  name?: string;
  /** How many runs it drives at once. Default: 1. */
  capacity?: number;
  /** Clones of the projects that it works on. Default: the current folder, if it is one. */
  projects?: string[];
};

/** `env` is for its agents. */
export async function setUpWorker({ name = hostname(), capacity = 1, projects = [], ...options }: SetupOptions) {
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
  return { name, capacity, place, env, clones: await clonesOf(projects, place) };
}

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
