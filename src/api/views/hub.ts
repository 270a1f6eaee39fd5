/** The hub's rules, events and cards. */
import { oneLine } from "../../core/format.js";
import { explain } from "../../host/errors.js";
import { cardOf } from "../../hub/card.js";
import type { Incoming } from "../../hub/job.js";
import { membersOf } from "../fleet/members.js";
import { listRules } from "../hub/lists.js";
import { jobNumbered, roundOf, roundPage } from "../hub/rounds.js";
import { why } from "../hub/why.js";
import { hubBudget, waitingCards } from "./home.js";
import type { Desk } from "./lines.js";

const PAGE_SIZE = 25;

type Paged = { before?: number };

export const hub = async ({ journal }: Desk) => ({ hub: await hubBudget(journal), isShared: journal.url !== null });

export const fleet = ({ journal }: Desk) => membersOf(journal);

/** `fault` says why there are none. */
export async function rules({ journal, dir, env }: Desk, { before }: Paged) {
  const listed = await listRules({ cwd: dir, env }).then(
    (rules) => ({ rules, fault: null }),
    (error) => ({ rules: [], fault: oneLine(explain(error).message, 300) }),
  );
  return { ...listed, ...(await roundPage(journal.database, { before, limit: PAGE_SIZE })) };
}

const pageOf = <Row extends { id: number }>(rows: Row[]) => ({
  rows: rows.slice(0, PAGE_SIZE),
  older: rows.length > PAGE_SIZE ? (rows[PAGE_SIZE - 1]?.id ?? null) : null,
});

export async function events({ journal: { database } }: Desk, { before = Number.MAX_SAFE_INTEGER }: Paged) {
  const latest = database.selectFrom("hub_events").selectAll().where("id", "<", before).orderBy("id", "desc");
  const { rows, older } = pageOf(await latest.limit(PAGE_SIZE + 1).execute());
  const takers = await database
    .selectFrom("job_events")
    .innerJoin("jobs", "jobs.id", "job_events.job")
    .select(["event", "job", "rule"])
    .where((is) => is.between("event", rows.at(-1)?.id ?? 0, rows[0]?.id ?? 0))
    .execute();
  const listed = rows.map(({ id, source, data, received_at, fate }) => {
    const { type, subject, summary }: Incoming = JSON.parse(data);
    return {
      id,
      source,
      type,
      subject,
      summary,
      fate,
      at: received_at,
      jobs: takers.filter(({ event }) => event === id),
    };
  });
  return { events: listed, older };
}

export async function cards({ journal: { database } }: Desk, { before = Number.MAX_SAFE_INTEGER }: Paged) {
  const latest = database.selectFrom("cards").selectAll().where("id", "<", before).orderBy("id", "desc");
  const settled = latest.where("state", "!=", "open").limit(PAGE_SIZE + 1);
  const { rows, older } = pageOf(await settled.execute());
  return { ...(await waitingCards(database)), settled: rows.map(cardOf), older };
}

export const job = async ({ journal }: Desk, { number }: { number: number }) => ({
  ...roundOf(await jobNumbered(journal.database, number)),
  steps: await why(journal, number),
});
