/** The whole hub in one process: the dispatcher, its jobs, and whatever serves it. */
import { pause } from "../../host/clock.js";
import type { Card } from "../../hub/card.js";
import { cardsChangedSince, openCards } from "../../hub/cards.js";
import { startChannels } from "../../hub/channels/start.js";
import { type HubConfig, readHubConfig, rulesPath } from "../../hub/config.js";
import { type Hub, startHub } from "../../hub/hub.js";
import type { RunJob } from "../../hub/job.js";
import type { Rules } from "../../hub/rules/rules.js";
import { latestSeq } from "../../journal/facts.js";
import { type Journal, withJournal } from "../../journal/journal.js";
import { type Place, type PlaceOptions, personsPlace } from "../drive/options.js";

/** A burst of events is many changes, and one look at the cards does for them all. */
const CARDS_EVERY_MS = 50;

export type Running = {
  hub: Hub;
  journal: Journal;
  config: HubConfig;
  dir: string;
  env: Place["env"];
  log(line: string): void;
  signal: AbortSignal;
};

export type Listening = { url: string; link: string; rulesFile: string; rules: Rules };

export type UpOptions = PlaceOptions &
  Pick<Running, "log" | "signal"> & {
    serve(running: Running): Promise<{ url: string; link: string; closed: Promise<void> }>;
    onListening(listening: Listening): void;
    /** For each card that is open at the start, and each change after. */
    onCard(card: Card): void;
  };

/** Resolves after `signal`, once every agent has gone and its round is back in the queue. */
export async function up({ log, serve, onListening, onCard, ...options }: UpOptions): Promise<void> {
  const place = personsPlace(options, "up");
  const { dir, env } = place;
  const config = readHubConfig(env);
  for (const warning of config.warnings) log(warning);
  await withJournal(place, async (journal) => {
    const failed = new AbortController();
    const signal = AbortSignal.any([options.signal, failed.signal]);
    const listens = Promise.withResolvers<void>();
    let runner: Promise<RunJob & Disposable> | undefined;
    // A hub that cannot listen spends nothing, and one with no work never loads the engine.
    const runJob: RunJob = async (job, watch) => {
      runner ??= listens.promise.then(async () => (await import("../jobs/runner.js")).jobRunner(journal, place));
      return (await runner)(job, watch);
    };
    const wakeRun = async (runId: string, signal: AbortSignal) => {
      await listens.promise;
      return (await import("../drive/resume.js")).wakeRun(journal, runId, place, signal);
    };
    const prune = async (signal: AbortSignal) =>
      (await import("../upkeep/retention.js")).pruneJobs(journal, env, signal);
    const hub = await startHub({ journal, env, runJob, wakeRun, prune, log, signal });
    const parts = [hub.done];
    try {
      const running = { hub, journal, config, dir, env, log, signal };
      const { url, link, closed } = await serve(running);
      onListening({ url, link, rulesFile: rulesPath(env), rules: hub.rules });
      parts.push(closed, startChannels({ ...running, url }), followCards(running, onCard));
      listens.resolve();
      await Promise.all(parts);
    } finally {
      failed.abort();
      // The hub hears of the abort, and passes it on to its jobs, before they are let go.
      await pause(CARDS_EVERY_MS);
      listens.resolve();
      await Promise.allSettled(parts);
      (await runner)?.[Symbol.dispose]();
    }
  });
}

async function followCards({ hub, journal: { database }, signal }: Running, onCard: UpOptions["onCard"]) {
  let seq = await latestSeq(database);
  for (const card of await openCards(database)) onCard(card);
  while (!signal.aborted) {
    const { changed } = hub;
    // The dispatcher reports a journal that cannot be read.
    const page = await cardsChangedSince(database, seq).catch(() => ({ cards: [], seq }));
    seq = page.seq;
    for (const card of page.cards) onCard(card);
    if (page.cards.length === 0) await changed;
    await pause(CARDS_EVERY_MS);
  }
}
