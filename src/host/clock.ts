const TICK_MS = 100;
/** A longer gap between two ticks means that the machine slept or the process was suspended. */
const LONGEST_TICK_MS = 2_000;

/** Counts time awake, so that a closed lid is charged to no limit. */
export function stopwatch(onTick: () => void) {
  let last = Date.now();
  let awakeMs = 0;
  let asleepMs = 0;
  const read = () => {
    const now = Date.now();
    const gap = Math.max(0, now - last);
    if (gap > LONGEST_TICK_MS) asleepMs += gap;
    else awakeMs += gap;
    last = now;
    return awakeMs;
  };
  const timer = setInterval(onTick, TICK_MS);
  return {
    read,
    stop() {
      clearInterval(timer);
      return { awakeMs: read(), asleepMs };
    },
  };
}

/** Goes by the wall clock, which keeps running while the machine sleeps. Returns early on abort. */
export async function sleepUntil(time: number, signal?: AbortSignal): Promise<void> {
  while (Date.now() < time && !signal?.aborted) await pause(Math.min(TICK_MS, time - Date.now()));
}

/** A clock that never goes back. The first use of `performance` loads 0.4 MB. */
export const uptimeMs = () => process.uptime() * 1000;

export const pause = (ms: number) => new Promise<void>((resolve) => setTimeout(resolve, ms));

/**
 * Looks every `ms`, but not while the last look is unanswered: they would pile up for as long as an outage lasts.
 * `look` reports its own faults.
 */
export function poll(ms: number, look: () => Promise<unknown>): NodeJS.Timeout {
  let isLooking = false;
  return setInterval(async () => {
    if (isLooking) return;
    isLooking = true;
    await look().catch(() => {});
    isLooking = false;
  }, ms);
}

/** Waits for `promise`, but no longer than `ms`. */
export async function within(ms: number, promise: Promise<unknown>): Promise<void> {
  const { promise: expired, resolve } = Promise.withResolvers<void>();
  const timer = setTimeout(resolve, ms);
  await Promise.race([promise, expired]);
  clearTimeout(timer);
}

export const iso = (time: number) => new Date(time).toISOString();
export const isoOrNull = (time: number | null) => (time === null ? null : iso(time));
