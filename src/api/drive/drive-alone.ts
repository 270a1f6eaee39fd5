/** The far end of detached.ts: a process that has one run to drive, and nobody watching. */

import { topRunOf } from "../../core/graph-state.js";
import { orElse } from "../../host/files.js";
import { keepHeapSmall } from "../../host/heap.js";
import { readHubConfig, withoutChannelSecrets } from "../../hub/config.js";
import { plan } from "../plans/plan.js";
import type { RunSummary } from "../runs/summary.js";
import { answer, type Delivered } from "./answer.js";
import type { Detached, Drive } from "./detached.js";
import { run } from "./goal.js";
import { mergeWorktree } from "./merge.js";
import type { LoopEvent, WatchOptions } from "./options.js";
import { runChain, runPreset } from "./preset-run.js";
import { resume } from "./resume.js";
import { asksWhileAtWork, tellChannels } from "./run-news.js";

const DRIVERS = { run, runPreset, runChain, plan, resume, answer, mergeWorktree };

/** Resolves once the run is on record, and leaves it going. */
export function driveAlone([name, ...args]: Drive, options: WatchOptions): Promise<Detached> {
  keepHeapSmall();
  const { signal: caller, env: whole = process.env } = options;
  const { promise, resolve, reject } = Promise.withResolvers<Detached>();
  const controller = new AbortController();
  const stop = () => controller.abort();
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, stop);
  caller?.addEventListener("abort", stop);
  if (caller?.aborted) stop();

  const warnings: string[] = [];
  const letGo = (runId: string) => {
    caller?.removeEventListener("abort", stop);
    resolve({ runId: topRunOf(runId), warnings });
  };
  let telling: Promise<unknown> = Promise.resolve();
  // A message that cannot be sent stays in the outbox, and must not end the run.
  const tell = (ended?: RunSummary) => {
    telling = telling.then(() => tellChannels(whole, ended)).catch(() => {});
  };
  const onEvent = (event: LoopEvent) => {
    if (event.type === "warning") warnings.push(event.message);
    else if (event.type === "run.started" || event.type === "run.resumed") letGo(event.runId);
    else if (asksWhileAtWork(event)) tell();
  };
  // The caller may be the hub, whose variables hold its channels' secrets.
  const env = orElse(whole, () => withoutChannelSecrets(whole, readHubConfig(whole)));
  const watched = { ...options, env, signal: controller.signal, onEvent };
  const driving: Promise<RunSummary | Delivered> = Reflect.apply(DRIVERS[name], undefined, [...args, watched]);
  driving.then((result) => {
    letGo(result.runId);
    if (result.outcome !== null) tell(result);
  }, reject);
  return promise;
}
