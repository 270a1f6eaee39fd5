/** Channels in a running hub: each has loops of its own, so a slow one holds up no other. */
import { setMaxListeners } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { within } from "../../host/clock.js";
import { changeChannel, channelRow } from "../../journal/deliveries.js";
import { type Channel, faultIn, type Of, openChannels, type Post } from "./channel.js";
import { deliverNext } from "./courier.js";
import { inboxOf } from "./inbox.js";
import { asSender } from "./lock.js";
import { backoffMs } from "./outbox.js";
import { pluginHub, runPlugin } from "./plugin.js";
import type { Start } from "./start.js";
import { FAILURES_BEFORE_NOTICE, recover, takeUp, tellTrouble } from "./trouble.js";

/** However busy the hub is, a channel looks at the cards no more often than this. */
const LOOK_MS = 100;
/** Timers stand still while the machine sleeps, so the wall clock is read again this often. */
const LONGEST_WAIT_MS = 30_000;
/** A loop that has lasted this long was healthy, whatever ended it. */
const HEALTHY_MS = 60_000;

export async function runChannels({ hub, journal, config, env, url, log, signal: ending }: Start): Promise<void> {
  const signal = AbortSignal.any([ending]);
  setMaxListeners(0, signal);
  const post: Post = {
    journal,
    routing: () => hub.rules,
    linkUrl: config.publicUrl ?? url,
    log,
    poke: () => hub.poke(),
    leads: () => hub.leads(),
    signal,
  };
  const wait = (ms: number) => sleep(Math.max(0, ms), undefined, { signal }).catch(() => {});

  /** Its `rest` ends early for any change since the last one, so that none slips by while the channel is at work. */
  function watcher() {
    let [hasChanged, isWatching, wake] = [false, false, () => {}];
    signal.addEventListener("abort", () => wake());
    const watch = () => {
      if (isWatching) return;
      isWatching = true;
      hub.changed.then(() => {
        [hasChanged, isWatching] = [true, false];
        wake();
      });
    };
    watch();
    return async (until: number) => {
      await wait(LOOK_MS);
      const woken = new Promise<void>((resolve) => {
        wake = resolve;
      });
      if (!hasChanged && !signal.aborted)
        await within(Math.max(0, Math.min(until - Date.now(), LONGEST_WAIT_MS)), woken);
      hasChanged = false;
      watch();
    };
  }

  /** Starts `work` again whenever it ends. A fault is logged when it begins, and put on a card if it lasts. */
  async function keep(channel: Channel, trouble: string, work: () => Promise<void>): Promise<void> {
    let [failures, isTold] = [0, false];
    while (!signal.aborted) {
      const startedAt = Date.now();
      const error = await work().then(
        () => null,
        (thrown) => faultIn(channel, thrown),
      );
      if (signal.aborted) return;
      failures = error ? (Date.now() - startedAt > HEALTHY_MS ? 1 : failures + 1) : 0;
      try {
        if (error) await changeChannel(journal.database, channel.id, { error: error.message, error_at: Date.now() });
        if (error && !isTold && (error.fault === "lasting" || failures >= FAILURES_BEFORE_NOTICE)) {
          await tellTrouble(post, channel.id, trouble, error.message);
          isTold = true;
        } else if (failures === 1) log(`The channel ${channel.id} ${trouble}, and will try again: ${error?.message}.`);
        if (!error && isTold && !(await channelRow(journal.database, channel.id)).stopped) {
          await recover(journal.database, channel.id).then(post.poke);
          isTold = false;
        }
      } catch (unwritten) {
        log(`The channel ${channel.id} cannot use the journal: ${faultIn(channel, unwritten).message}.`);
      }
      const longest = error?.fault === "lasting" ? Number.POSITIVE_INFINITY : LONGEST_WAIT_MS;
      await wait(
        error ? Math.max(error.restMs, Math.min(backoffMs(failures), longest)) : startedAt + 1_000 - Date.now(),
      );
    }
  }

  function runService(channel: Of<"service">) {
    const [{ id, sender }, rest] = [channel, watcher()];
    if (sender.note) log(`The channel ${id}: ${sender.note}.`);
    const sending = keep(channel, "cannot send", async () => {
      while (!signal.aborted) await rest(await deliverNext(post, channel));
    });
    const listen = async () => sender.listen?.(await inboxOf(post, channel), signal);
    return Promise.all([sending, sender.listen && keep(channel, "cannot take answers", listen)]);
  }

  function runOwn(channel: Of<"plugin">) {
    const forPlugin = pluginHub(post, channel, watcher());
    const running = keep(channel, "has ended", () => runPlugin(channel, forPlugin, post));
    // A plugin that ignores the signal must not keep the hub from ending.
    const ended = new Promise((resolve) => signal.addEventListener("abort", resolve));
    return (signal.aborted ? running : ended).then(() => within(1_000, running));
  }

  const channels = await openChannels(config, env);
  await asSender(post, async () => {
    await takeUp(post, channels);
    await Promise.all(
      channels.map((channel) =>
        channel.kind === "service" ? runService(channel) : channel.kind === "plugin" && runOwn(channel),
      ),
    );
  });
}
