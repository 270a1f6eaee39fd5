export const MINUTE_MS = 60_000;
export const HOUR_MS = 3_600_000;
export const DAY_MS = 86_400_000;

const UNIT_MS: Record<string, number> = { ms: 1, s: 1_000, m: MINUTE_MS, h: HOUR_MS, d: DAY_MS, w: 7 * DAY_MS };

/** `unit` is one of ms, s, m, h, d and w. */
export const spanMs = (count: string | undefined, unit = "") => Number(count) * (UNIT_MS[unit.toLowerCase()] ?? 0);
