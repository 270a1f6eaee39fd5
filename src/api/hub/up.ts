/** The whole hub in one process: the dispatcher, its jobs, and whatever serves it. */
import { pause } from "../../host/clock.js";
import type { Card } from "../../hub/card.js";
import { startChannels } from "../../hub/channels/start.js";
import { type HubConfig, readHubConfig, rulesPath } from "../../hub/config.js";
import { type Hub, startHub } from "../../hub/hub.js";
import type { RunJob } from "../../hub/job.js";
import type { Rules } from "../../hub/rules/rules.js";
import { type Journal, withJournal } from "../../journal/journal.js";
import { type Place, type PlaceOptions, personsPlace } from "../drive/options.js";
import { cardNews } from "./card-news.js";

const ABORT_HEARD_MS = 50;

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
      runner ??= listens.promise.then(async () =>
        (await import("../jobs/runner.js")).jobRunner(journal, { ...place, config }),
      );
      return (await runner)(job, watch);
    };
    const wakeRun = async (runId: string, signal: AbortSignal) => {
      await listens.promise;
      return (await import("../drive/resume.js")).wakeRun(journal, runId, place, signal, config);
    };
    const prune = async (signal: AbortSignal) =>
      (await import("../upkeep/retention.js")).pruneJobs(journal, env, signal);
    const cards = cardNews(journal.database, onCard);
    const hub = await startHub({ journal, env, runJob, wakeRun, prune, log, showCards: cards.show, signal });
    const parts = [hub.done];
    try {
      const running = { hub, journal, config, dir, env, log, signal };
      const { url, link, closed } = await serve(running);
      onListening({ url, link, rulesFile: rulesPath(env), rules: hub.rules });
      parts.push(closed, startChannels({ ...running, url }), cards.follow(hub, signal));
      listens.resolve();
      await Promise.all(parts);
    } finally {
      failed.abort();
      // The hub hears of the abort, and passes it on to its jobs, before they are let go.
      await pause(ABORT_HEARD_MS);
      listens.resolve();
      await Promise.allSettled(parts);
      (await runner)?.[Symbol.dispose]();
    }
  });
}
