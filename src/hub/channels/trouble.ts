/** A channel's trouble is told once, on a card that closes when the trouble ends. */
import { changeChannel, channelRow, owe } from "../../journal/deliveries.js";
import type { Database } from "../../journal/schema.js";
import { atomically } from "../../journal/transaction.js";
import { alert, clearAlert } from "../notices.js";
import type { Channel, Post } from "./channel.js";

/** After this many in a row, a fault that might have passed is worth a person's time. */
export const FAILURES_BEFORE_NOTICE = 10;

export async function tellTrouble(post: Post, id: string, what: string, error: string): Promise<void> {
  const title = `The channel ${id} ${what}`;
  const text = `${error}.\nPut that right, and run \`autoloop channels test ${id}\`. If you change config.json, start \`autoloop up\` again.`;
  await atomically(post.journal.database, async (database) => {
    const now = Date.now();
    const { card, duplicate } = await alert({ database, now }, { key: `channel:${id}`, title, text });
    // Whatever the routing says: the usual way to the user may be the one that is broken.
    const others = await database.selectFrom("channels").select("id").where("id", "<>", id).execute();
    for (const other of duplicate ? [] : others) await owe(database, other.id, card, now);
  });
  post.log(`${title}: ${error}.`);
  post.poke();
}

export async function stop(post: Post, id: string, error: string): Promise<void> {
  await tellTrouble(post, id, "has stopped", error);
  await changeChannel(post.journal.database, id, { stopped: 1, error, error_at: Date.now() });
}

export const recover = (journal: Database, id: string) =>
  atomically(journal, async (database) => {
    await clearAlert({ database, now: Date.now() }, `channel:${id}`, null, "The channel was put right.");
    await database
      .updateTable("deliveries")
      .set({ refused: 0 })
      .where("channel", "=", id)
      .where("refused", "=", 1)
      .execute();
    await changeChannel(database, id, { stopped: 0, failures: 0, rest_until: 0 });
  });

/** New settings get a new start. */
export async function takeUp(post: Post, channels: Channel[]): Promise<void> {
  const { database } = post.journal;
  // All have a row before any is told of another's trouble.
  const rows = await Promise.all(channels.map(({ id }) => channelRow(database, id)));
  for (const [at, channel] of channels.entries()) {
    const [{ id }, settings] = [channel, settingsOf(channel)];
    if (rows[at]?.settings === settings) continue;
    await recover(database, id);
    if (channel.kind === "misconfigured") await stop(post, id, channel.problem);
    else await changeChannel(database, id, { error: null, error_at: null, position: null });
    await changeChannel(database, id, { settings });
  }
}

export const settingsOf = ({ kind, use, settings }: Channel) => `${kind} ${use} ${settings.fingerprint}`;
