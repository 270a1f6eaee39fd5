/** What no checkpoint holds and a run needs on its next machine: its agents' notes, and their edits to a plan. */
import { mkdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { orElse } from "../host/files.js";
import { runDir } from "../host/home.js";
import { mask } from "../host/secrets.js";
import type { Journal } from "../journal/journal.js";
import { leaseLost } from "../journal/log.js";
import { atomically } from "../journal/transaction.js";
import { listNotes, notesDir } from "../workspace/notes.js";
import type { Run } from "./run.js";

const LARGEST_NOTE_BYTES = 2 ** 18;
const OF_THE_STORE = ["plan.edit", "plan.last-good"];

/** Texts by name. */
type Luggage = Record<"store" | "notes", Record<string, string>>;

const EMPTY = JSON.stringify({ store: {}, notes: {} } satisfies Luggage);

const packed = new WeakMap<Run, string>();

const textsIn = (folder: string, names: string[], read: (file: string) => string | null) =>
  Object.fromEntries(
    names.flatMap((name) => {
      const text = orElse(null, () => read(join(folder, name)));
      return text === null ? [] : [[name, text]];
    }),
  );

function readNote(file: string): string | null {
  const text = statSync(file).size <= LARGEST_NOTE_BYTES ? readFileSync(file, "utf8") : null;
  return text === null || text.includes("\0") ? null : mask(text);
}

export async function packLuggage(run: Run): Promise<void> {
  const { journal, lease, parent } = run.parts;
  // A branch's notes are its parent's.
  if (parent?.run) return;
  const files = JSON.stringify({
    store: textsIn(run.store, OF_THE_STORE, (file) => readFileSync(file, "utf8")),
    notes: textsIn(run.notes(), listNotes(run.notes()), readNote),
  } satisfies Luggage);
  if (files === packed.get(run)) return;
  await atomically(journal.database, async (transaction) => {
    const held = transaction.selectFrom("runs").select("id").where("id", "=", run.id);
    await held.where("lease_epoch", "=", lease.epoch).executeTakeFirstOrThrow(() => leaseLost(run.id));
    await transaction
      .insertInto("luggage")
      .values({ run_id: run.id, files })
      .onConflict((conflict) => conflict.column("run_id").doUpdateSet({ files }))
      .execute();
  });
  packed.set(run, files);
}

/** In place of whatever an earlier stay left. The notes are unpacked only with the `root` of a working tree. */
export async function unpackLuggage({ database, home }: Journal, runId: string, root?: string): Promise<void> {
  const row = await database.selectFrom("luggage").select("files").where("run_id", "=", runId).executeTakeFirst();
  const { store, notes }: Luggage = JSON.parse(row?.files ?? EMPTY);
  for (const name of [...OF_THE_STORE, "plan.lent"]) rmSync(join(runDir(home, runId), name), { force: true });
  unpack(runDir(home, runId), store);
  if (root) unpack(notesDir(root, runId), notes);
}

function unpack(folder: string, texts: Record<string, string>): void {
  for (const [name, text] of Object.entries(texts)) {
    const file = resolve(folder, name);
    if (!file.startsWith(`${folder}/`)) continue;
    mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
    writeFileSync(file, text);
  }
}
