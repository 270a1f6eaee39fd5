/** Every bound on what a client may ask of the server. */
import { uptimeMs } from "../host/clock.js";

export const BODY_BYTES = 2 ** 20;
/** For the headers, and for the whole request, to arrive. */
export const HEADERS_MS = 5_000;
export const REQUEST_MS = 15_000;
/** A client that takes nothing of a reply for this long is dropped. */
export const STALLED_MS = 60_000;
/** Time for a client to read its reply before the connection is cut. */
export const LINGER_MS = 2_000;
export const CONNECTIONS = 4_096;
export const POLL_SECONDS = 50;
export const STREAM_MS = 3_600_000;
/** Open at once. */
export const HELD = { poll: 2_000, stream: 64 };

type Rate = { burst: number; perSecond: number };

export const RATES = {
  /** For each key or webhook. A source may have a long backlog to hand over. */
  source: { burst: 500_000, perSecond: 2_000 },
  key: { burst: 5_000, perSecond: 500 },
  link: { burst: 120, perSecond: 2 },
  /** For each address. Only a request that fails is counted or refused, so a good key is never locked out. */
  failure: { burst: 60, perSecond: 1 },
  /** Lines about one source's refused webhooks. */
  log: { burst: 5, perSecond: 1 / 60 },
} satisfies Record<string, Rate>;

const MOST_BUCKETS = 10_000;

/** Token buckets. The result says whether `who` may go on. */
export function limiter(): (who: string, rate: Rate, nowMs?: number) => boolean {
  const buckets = new Map<string, { left: number; atMs: number }>();
  return (who, { burst, perSecond }, nowMs = uptimeMs()) => {
    let bucket = buckets.get(who);
    if (!bucket) {
      if (buckets.size >= MOST_BUCKETS) buckets.clear();
      bucket = { left: burst, atMs: nowMs };
      buckets.set(who, bucket);
    }
    bucket.left = Math.min(burst, bucket.left + ((nowMs - bucket.atMs) / 1000) * perSecond);
    bucket.atMs = nowMs;
    if (bucket.left < 1) return false;
    bucket.left--;
    return true;
  };
}
