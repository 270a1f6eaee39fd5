/** Backups: a private folder of plain files, and a list of their hashes that is written last. */

import { createHash } from "node:crypto";
import {
  chmodSync,
  closeSync,
  copyFileSync,
  createReadStream,
  existsSync,
  fsyncSync,
  mkdtempSync,
  openSync,
  readdirSync,
  readFileSync,
  realpathSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { dirname, join, resolve } from "node:path";
import * as v from "valibot";
import { listSome } from "../../core/format.js";
import { databaseUrl } from "../../host/database-url.js";
import { badInput } from "../../host/errors.js";
import { isFile, namesIn, orElse } from "../../host/files.js";
import { privateDir } from "../../host/home.js";
import { isOpenElsewhere } from "../../host/lock.js";
import { isWithin } from "../../host/path.js";
import { hubFolder, rulesPath } from "../../hub/config.js";
import { isHubRunning, lockHub } from "../../hub/presence.js";
import { checkJournal, copyFile } from "../../journal/copy.js";
import { withJournal } from "../../journal/journal.js";
import { holdsLock } from "../../journal/lease.js";
import { FORMAT_VERSION } from "../../journal/migrations.js";
import { download } from "../../journal/transfer.js";
import { type PlaceOptions, personsPlace } from "../drive/options.js";

const JOURNAL = "journal.db";
const LOG = `${JOURNAL}-wal`;
const IN_HOME = [JOURNAL, "token", "link.key", "buttons.key", "models.yaml"];
const IN_HUB_FOLDER = ["config.json", "secrets.env"];
const MANIFEST = "backup.json";
const LAYOUT = 1;

/** No name in a backup can lead out of the home. */
const isKnownName = (name: string) =>
  [...IN_HOME, ...IN_HUB_FOLDER, "rules.json", LOG].includes(name) ||
  (name.startsWith("plugins/") && !name.split("/").includes(".."));

const Manifest = v.object({
  layout: v.number(),
  createdAt: v.pipe(v.string(), v.isoTimestamp()),
  files: v.record(v.string(), v.string()),
});

/** Pairs of a name in the backup and a path on this machine. */
type Files = [name: string, path: string][];

async function hashOf(file: string): Promise<string> {
  const hash = createHash("sha256");
  for await (const chunk of createReadStream(file)) hash.update(chunk);
  return hash.digest("hex");
}

function flush(file: string): void {
  const descriptor = openSync(file, "r");
  fsyncSync(descriptor);
  closeSync(descriptor);
}

function copyPrivately(from: string, to: string): void {
  privateDir(dirname(to));
  copyFileSync(from, to);
  chmodSync(to, 0o600 | (statSync(from).mode & 0o100));
  flush(to);
}

async function seal(dir: string, names: string[]): Promise<void> {
  const files: Record<string, string> = {};
  for (const name of names) files[name] = await hashOf(join(dir, name));
  const manifest = { layout: LAYOUT, createdAt: new Date().toISOString(), files };
  writeFileSync(join(dir, MANIFEST), `${JSON.stringify(manifest, null, 2)}\n`, { mode: 0o600, flush: true });
}

const stamp = () => new Date().toISOString().replace(/[:.]/g, "-");

/** Safe while the hub runs. `to` is a new or empty folder; by default, one in backups/ in the home. */
export async function backup(options: PlaceOptions & { to?: string } = {}) {
  const { dir: cwd, env, home } = personsPlace(options, "backup");
  const folder = hubFolder(env);
  const plugins = existsSync(join(folder, "plugins"))
    ? readdirSync(join(folder, "plugins"), { recursive: true, encoding: "utf8" }).map((name) => `plugins/${name}`)
    : [];
  const isShared = databaseUrl({ home, env }) !== null;
  const wanted: Files = [
    ...IN_HOME.map((name): Files[number] => [name, join(home, name)]),
    ["rules.json", rulesPath(env)],
    ...[...IN_HUB_FOLDER, ...plugins].map((name): Files[number] => [name, join(folder, name)]),
  ];
  const files = wanted.filter(([name, path]) => isFile(path) || (isShared && name === JOURNAL));
  if (files.length === 0)
    throw badInput(
      "nothing_to_back_up",
      `There is no journal and there are no rules in ${home}.`,
      "Check AUTOLOOP_HOME.",
    );
  const dir = options.to ? resolve(cwd, options.to) : join(home, "backups", stamp());
  if (isFile(dir) || namesIn(dir).length > 0 || isWithin(join(folder, "plugins"), dir))
    throw badInput("folder_in_use", `${dir} is in use.`, "Name a new or empty folder for each backup.");

  chmodSync(privateDir(dir), 0o700);
  try {
    for (const [name, path] of files) {
      const copy = join(dir, name);
      if (name !== JOURNAL) copyPrivately(path, copy);
      else {
        writeFileSync(copy, "", { mode: 0o600 });
        if (isShared) await withJournal({ home, env }, ({ database }) => download(database, copy));
        else copyFile(path, copy);
        checkJournal(copy);
        flush(copy);
      }
    }
    await seal(
      dir,
      files.map(([name]) => name),
    );
  } catch (error) {
    for (const name of namesIn(dir)) rmSync(join(dir, name), { recursive: true, force: true });
    throw error;
  }
  return { dir, files: files.map(([name]) => name) };
}

/** Copies the backup to `stage` and checks the copy, so that what was checked is what goes in. */
async function unpack(dir: string, stage: string) {
  const damaged = (what: string) =>
    badInput("backup_damaged", `The backup in ${dir} is damaged: ${what}. Nothing was changed.`, "Use another one.");
  const tooNew = badInput("backup_too_new", `A newer autoloop made the backup in ${dir}.`, "Upgrade autoloop first.");
  if (!isFile(join(dir, MANIFEST))) {
    const next = "Name a folder that `autoloop backup` made. Agent Autoloop's backups cannot be read.";
    throw badInput("not_a_backup", `${dir} has no ${MANIFEST}, so it is no backup, or an unfinished one.`, next);
  }
  const written = orElse(null, () => JSON.parse(readFileSync(join(dir, MANIFEST), "utf8")));
  if (written?.layout > LAYOUT) throw tooNew;
  if (!v.is(Manifest, written) || Object.keys(written.files).length === 0) throw damaged(`${MANIFEST} cannot be read`);
  for (const [name, hash] of Object.entries(written.files)) {
    if (!isKnownName(name)) throw damaged(`${name} has no place in a backup`);
    if (!isFile(join(dir, name))) throw damaged(`${name} is missing`);
    copyPrivately(join(dir, name), join(stage, name));
    if ((await hashOf(join(stage, name))) !== hash) throw damaged(`${name} has changed`);
  }
  // Opening the journal also folds its log into it.
  const format = JOURNAL in written.files ? orElse(null, () => checkJournal(join(stage, JOURNAL))) : FORMAT_VERSION;
  if (!format) throw damaged(`${JOURNAL} fails its integrity check`);
  if (format > FORMAT_VERSION) throw tooNew;
  return { createdAt: written.createdAt, names: Object.keys(written.files).filter((name) => name !== LOG) };
}

/** Refuses while a hub or a run of this home is at work. No hub can start until it is disposed of. */
export async function whileIdle(home: string): Promise<Disposable> {
  if (isHubRunning(home))
    throw badInput(
      "hub_running",
      "The hub is running.",
      "Stop `autoloop up`, or run `autoloop service remove`, first.",
    );
  if (namesIn(join(home, "owners")).some((owner) => !owner.endsWith("-journal") && holdsLock(home, owner)))
    throw badInput("run_busy", "A run is at work.", "Let it finish, or stop it: `autoloop status` shows it.");
  const lock = await lockHub(home);
  return { [Symbol.dispose]: () => lock.release() };
}

/** Replaces nothing without `yes`, and first makes a backup of what it replaces, even of a damaged journal. */
export async function restore(from: string, options: PlaceOptions & { yes?: boolean } = {}) {
  const { dir: cwd, env, home } = personsPlace(options, "restore");
  const stage = mkdtempSync(join(privateDir(home), "restoring-"));
  try {
    const { createdAt, names } = await unpack(resolve(cwd, from), stage);
    if (names.includes(JOURNAL) && databaseUrl({ home, env }))
      throw badInput(
        "journal_is_shared",
        "A backup is not restored over a journal on PostgreSQL. Nothing was changed.",
        "Restore it without AUTOLOOP_DATABASE_URL, then run `autoloop journal copy` with the URL of a new database.",
      );
    using _idle = await whileIdle(home);
    // It would go on writing to the file that was replaced, and all of that would be lost.
    if (names.includes(JOURNAL) && isOpenElsewhere(join(home, JOURNAL)))
      throw badInput(
        "journal_open",
        "Another autoloop has the journal open.",
        "Close it first: it may be a dashboard.",
      );

    // Never into Agent Autoloop's folder: with rules of its own, the home takes over.
    const rules = rulesPath({ ...env, AUTOLOOP_HOME: home });
    const placed = (some: string[]): Files =>
      some.map((name) => [name, name === "rules.json" ? rules : join(home, name)]);
    const log = names.includes(JOURNAL) ? [LOG] : [];
    const replaced = placed([...names, ...log]).filter(([, path]) => isFile(path));
    const replacedNames = replaced.map(([name]) => name);
    if (replaced.length > 0 && !options.yes) {
      const message = `The backup of ${createdAt} is sound, and would replace ${listSome(replacedNames)} in ${home}.`;
      throw badInput("needs_yes", message, "Add --yes to go ahead. What it replaces is kept.");
    }
    const kept = replaced.length > 0 ? join(home, "backups", `${stamp()}-replaced`) : null;
    if (kept) {
      for (const [name, path] of replaced) copyPrivately(path, join(kept, name));
      await seal(kept, replacedNames);
    }

    const moves = placed(names).map(([name, path]) => {
      const target = orElse(path, () => realpathSync(path));
      copyPrivately(join(stage, name), `${target}.restored`);
      return target;
    });
    // The old journal's log would be replayed into the new one.
    if (names.includes(JOURNAL)) for (const name of [LOG, `${JOURNAL}-shm`]) rmSync(join(home, name), { force: true });
    for (const target of moves) renameSync(`${target}.restored`, target);
    return { createdAt, files: names, kept };
  } finally {
    rmSync(stage, { recursive: true, force: true });
  }
}
