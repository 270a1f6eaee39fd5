/** Keys for the HTTP API: those made here, those in config.json, and the home's own token. */
import { existsSync } from "node:fs";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { badInput } from "../../host/errors.js";
import { didYouMean } from "../../host/suggest.js";
import { type HubConfig, readHubConfig } from "../../hub/config.js";
import { newSecret, secretIn, sha256 } from "../../hub/secrets.js";
import { type Journal, withJournal } from "../../journal/journal.js";
import { addKey, forgetKey, KEY_KINDS, type Key, type KeyRow, keyRows, revokeKey } from "../../journal/keys.js";
import { machineOf } from "../../journal/machine.js";
import type { Database } from "../../journal/schema.js";
import { atomically } from "../../journal/transaction.js";
import { type Place, type PlaceOptions, personsPlace, placeOf } from "../drive/options.js";

export const tokenFile = (home: string) => join(home, "token");

function keysInFiles(home: string, config: HubConfig): Key[] {
  const written = [
    { kind: "owner", name: "token", key: existsSync(tokenFile(home)) && secretIn(tokenFile(home)) },
    { kind: "owner", name: "owner", key: config.owner },
    { kind: "source", ...config.source },
    { kind: "worker", name: "", key: null, ...config.worker },
    ...Object.entries(config.channels).map(([name, { key }]) => ({ kind: "channel" as const, name, key })),
  ] as const;
  return written.flatMap(({ kind, name, key }) => (key ? [{ kind, name, hash: sha256(key) }] : []));
}

/** Makes the journal agree with the keys that stand in the home's files. A key that was removed stays removed. */
export async function adoptKeys({ home, database, url }: Journal, config: HubConfig): Promise<void> {
  const here = url && machineOf(home);
  await atomically(database, async (transaction) => {
    for (const { origin, removed, hash, machine } of await keyRows(transaction)) {
      if (origin === "home" && !removed && (machine ?? here) === here) await forgetKey(transaction, hash);
    }
    for (const key of keysInFiles(home, config)) await addKey(transaction, { ...key, machine: here }, "home");
  });
}

/**
 * Lets the systems that hold keys to an Agent Autoloop hub go on using them. The file is only read. An owner's key is
 * taken from config.json alone, and a name that is known here already keeps what it has.
 */
export async function importPeerKeys(database: Database, folder: string): Promise<void> {
  const file = join(folder, "hub.db");
  if (!existsSync(file)) return;
  using peer = new DatabaseSync(file, { readOnly: true, timeout: 1_000 });
  const known = await keyRows(database);
  for (const { data } of peer.prepare("select data from projections where collection = 'keys'").all()) {
    const { kind, name, hash } = JSON.parse(String(data)) ?? {};
    const isSound = KEY_KINDS.includes(kind) && typeof name === "string" && /^[0-9a-f]{64}$/.test(hash);
    if (!isSound || kind === "owner" || known.some((key) => key.kind === kind && key.name === name)) continue;
    await addKey(database, { kind, name, hash }, "hub.db");
  }
}

export function kindOfKey(kind: string): Key["kind"] {
  const found = KEY_KINDS.find((known) => known === kind);
  if (found) return found;
  const next = didYouMean(kind, KEY_KINDS, "Use owner, source or channel.");
  throw badInput("unknown_key_kind", `There is no kind of key named "${kind}".`, next);
}

const withKeys = <T>({ home, env }: Place, use: (database: Database) => Promise<T>) =>
  withJournal({ home, env }, async (journal) => {
    await adoptKeys(journal, readHubConfig(env));
    return atomically(journal.database, use);
  });

/** The key itself is given this once. A source's or channel's key is named by its id in rules.json. */
export async function newKey(kindName: string, name: string, options: PlaceOptions = {}) {
  const place = personsPlace(options, "key new");
  const kind = kindOfKey(kindName);
  if (kind === "worker") {
    throw badInput(
      "no_workers",
      "A worker needs no key: it logs in to the journal's database.",
      "Set AUTOLOOP_DATABASE_URL on its machine, and run `autoloop worker`.",
    );
  }
  if (!/^[a-z][a-z0-9-]{0,63}$/.test(name) || (kind === "source" && name === "schedule")) {
    const next = "Use lower-case letters, digits and hyphens; the source `schedule` is the hub's own.";
    throw badInput("bad_key_name", `A key cannot be named "${name}".`, next);
  }
  return withKeys(place, async (database) => {
    if ((await keyRows(database)).some((key) => key.kind === kind && key.name === name && !key.removed)) {
      const next = `To replace it, first run: autoloop key remove ${kind} ${name}`;
      throw badInput("key_exists", `The ${kind} ${name} has a key already.`, next);
    }
    const key = newSecret();
    await addKey(database, { kind, name, hash: sha256(key) }, "made");
    return { kind, name, key };
  });
}

export async function listKeys(options: PlaceOptions = {}): Promise<Pick<KeyRow, "kind" | "name" | "origin">[]> {
  const { home, env } = placeOf(options);
  const rows = await withJournal({ home, env }, ({ database }) => keyRows(database));
  const stored = rows.filter(({ origin, removed }) => origin !== "home" || removed);
  const written = keysInFiles(home, readHubConfig(env)).filter((key) => !stored.some(({ hash }) => hash === key.hash));
  return [
    ...written.map(({ kind, name }) => ({ kind, name, origin: "home" as const })),
    ...stored.filter(({ removed }) => !removed).map(({ kind, name, origin }) => ({ kind, name, origin })),
  ];
}

/** A running hub refuses the key from now on, and ends its polls and streams. */
export async function removeKey(kindName: string, name: string, options: PlaceOptions = {}) {
  const place = personsPlace(options, "key remove");
  const kind = kindOfKey(kindName);
  if (await withKeys(place, (database) => revokeKey(database, kind, name))) return { ok: true, changed: true };
  throw badInput("unknown_key", `The ${kind} ${name} has no key.`, "See them all with: autoloop key list");
}
