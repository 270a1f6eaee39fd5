/** Sending for a few seconds, where no hub runs. */
import { oneLine } from "../../core/format.js";
import { sleepUntil } from "../../host/clock.js";
import { orElse } from "../../host/files.js";
import { channelRow } from "../../journal/deliveries.js";
import type { Journal } from "../../journal/journal.js";
import { atomically } from "../../journal/transaction.js";
import { type HubConfig, rulesPath } from "../config.js";
import { NOTICE, raise } from "../notices.js";
import { hasHub } from "../presence.js";
import { readRules } from "../rules/file.js";
import { storedRules } from "../rules/stored.js";
import { openChannels, type Post } from "./channel.js";
import { deliverNext } from "./courier.js";
import type { RunEnding } from "./flush.js";
import { asSender } from "./lock.js";
import type { Routing } from "./outbox.js";
import { takeUp } from "./trouble.js";

const FLUSH_MS = 4_000;

const EVERYWHERE: Routing = { rules: [], channels: {}, defaultChannels: null };

export async function sendForRun(journal: Journal, config: HubConfig, env: NodeJS.ProcessEnv, ending?: RunEnding) {
  const { database } = journal;
  if (ending) await tellEnding(journal, ending);
  if (await hasHub(journal)) return [];
  const routing =
    orElse(null, () => readRules(rulesPath(env), env).rules) ?? (await storedRules(database)) ?? EVERYWHERE;
  const channels = await openChannels(config, env);
  const warnings: string[] = [];
  const [signal, deadline] = [AbortSignal.timeout(FLUSH_MS), Date.now() + FLUSH_MS];
  const post: Post = {
    journal,
    routing: () => routing,
    linkUrl: null,
    log: (line) => warnings.push(line),
    poke() {},
    signal,
  };
  await asSender(post, async () => {
    await takeUp(post, channels);
    const sending = channels.map(async (channel) => {
      while (channel.kind === "service" && !signal.aborted) {
        const next = await deliverNext(post, channel);
        // It waits for its turn, but not for a service that is failing.
        if (next > deadline || (next > Date.now() && (await channelRow(database, channel.id)).failures > 0)) return;
        await sleepUntil(next, signal);
      }
    });
    await Promise.all(sending);
  });
  return warnings;
}

async function tellEnding({ database }: Journal, { runId, outcome, stopReason, detail }: RunEnding): Promise<void> {
  // A question is a card already, and whoever interrupts a run knows of it.
  if (stopReason === "question" || stopReason === "interrupted") return;
  const run = await database
    .selectFrom("runs")
    .select(["goal", "seq"])
    .where("id", "=", runId)
    .executeTakeFirstOrThrow();
  const title = oneLine(`${runId} ${outcome.replace("_", " ")}: ${run.goal}`, 200);
  const content = {
    ...NOTICE,
    origin: "alert",
    fyi: 1,
    key: `ending:${runId}:${run.seq}`,
    title,
    text: detail,
  } as const;
  await atomically(database, (transaction) => raise({ database: transaction, now: Date.now() }, content, true));
}
