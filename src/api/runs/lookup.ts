import { badInput } from "../../host/errors.js";
import { randomId } from "../../host/id.js";
import { upwards } from "../../host/path.js";
import { isOfHome } from "../../journal/machine.js";
import type { Database } from "../../journal/schema.js";

export type Here = { dir: string; home: string };

/** The run with this id or unique prefix; with none, the latest in the checkout that holds `dir`, plain jobs apart. */
export async function findRun(database: Database, given: string | undefined, { dir, home }: Here): Promise<string> {
  const all = database.selectFrom("runs").select("id");
  const runs = given?.includes(".") ? all : all.where("parent_id", "is", null);
  if (given === undefined) {
    for (const root of upwards(dir)) {
      const latest = await runs
        .where("root", "=", root)
        .where(isOfHome(home))
        .where("preset", "!=", "job")
        .orderBy("created_at", "desc")
        .limit(1)
        .executeTakeFirst();
      if (latest) return latest.id;
    }
    throw badInput("no_runs", "No run has been made in this folder.", "Name one from `autoloop loops --all`.");
  }
  const prefix = given.trim().toLowerCase();
  const matches = await runs.where("id", ">=", prefix).where("id", "<", `${prefix}~`).orderBy("id").limit(5).execute();
  const [first, second] = matches;
  if (!first || prefix === "")
    throw badInput("unknown_run", `There is no run "${given}".`, "`autoloop loops --all` lists them.");
  if (!second || first.id === prefix) return first.id;
  throw badInput(
    "ambiguous_run",
    `"${given}" fits several runs.`,
    `Say which: ${matches.map(({ id }) => id).join(", ")}.`,
  );
}

const ADJECTIVES =
  "amber bold brisk calm clear crisp deft eager fair fleet fresh glad keen kind lucid merry neat nimble plain proud quick quiet ready sharp sleek spry steady sunny swift tidy vivid warm".split(
    " ",
  );
const NOUNS =
  "ant bee crane crow deer dove elk finch fox gull hare hawk heron ibis jay kite lark lynx mole moth newt otter owl pike quail raven robin seal swan tern vole wren".split(
    " ",
  );

export async function newRunId(database: Database): Promise<string> {
  const pick = (words: string[]) => words[Math.floor(Math.random() * words.length)];
  const id = `${pick(ADJECTIVES)}-${pick(NOUNS)}-${randomId(4)}`;
  const taken = await database.selectFrom("runs").select("id").where("id", "=", id).executeTakeFirst();
  return taken ? newRunId(database) : id;
}
