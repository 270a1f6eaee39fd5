/** The last good rules, kept in the journal so that a broken file stops nothing, even across a restart. */
import { clip } from "../../core/format.js";
import type { AutoloopError } from "../../host/errors.js";
import type { Database } from "../../journal/schema.js";
import { alert, clearAlert } from "../notices.js";
import { type Moment, note } from "../threads.js";
import type { Rules } from "./rules.js";

const BROKEN = "rules";

/** Null until a hub has run. */
export async function storedRules(database: Database): Promise<Rules | null> {
  const row = await database.selectFrom("stored_rules").select("rules").executeTakeFirst();
  return row ? JSON.parse(row.rules) : null;
}

export async function adoptRules(at: Moment, good: Rules): Promise<void> {
  await clearAlert(at, BROKEN, null, "The file is sound again.");
  const rules = JSON.stringify(good);
  if (rules === JSON.stringify(await storedRules(at.database))) return;
  await at.database
    .insertInto("stored_rules")
    .values({ id: 1, rules })
    .onConflict((conflict) => conflict.column("id").doUpdateSet({ rules }))
    .execute();
  await note(at, { type: "rules.loaded", data: { version: good.version } });
}

export const reportBrokenRules = (at: Moment, { message, next }: AutoloopError) =>
  alert(at, {
    key: BROKEN,
    title: "The rules file cannot be used",
    text: `The last good rules are still running.\n\n${clip(message, 3_000)}\n\n${next}`,
  });
