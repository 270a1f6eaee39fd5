/** Narrowing for JSON that another program wrote. A wrong shape reads as absent, so nothing here throws. */
import { readFileSync, statSync } from "node:fs";

export type Fields = Readonly<Record<string, unknown>>;

const isFields = (value: unknown): value is Fields =>
  typeof value === "object" && value !== null && !Array.isArray(value);

export const fields = (value: unknown): Fields => (isFields(value) ? value : {});
export const list = (value: unknown): unknown[] => (Array.isArray(value) ? value : []);
export const text = (value: unknown): string => (typeof value === "string" ? value : "");

/** A count or a price: never negative, and small enough that sums stay finite. */
export const amount = (value: unknown): number | null =>
  typeof value === "number" && value >= 0 && value <= Number.MAX_SAFE_INTEGER ? value : null;

export function parseFields(json: string): Fields | null {
  if (!json.trimStart().startsWith("{")) return null;
  try {
    return JSON.parse(json);
  } catch {
    return null;
  }
}

const MAX_FILE_BYTES = 16 * 1024 * 1024;

/** Empty when the file is missing, unreadable, huge, or something that would block, such as a pipe. */
export function readSmallFile(path: string): string {
  try {
    const stats = statSync(path, { throwIfNoEntry: false });
    return stats?.isFile() && stats.size <= MAX_FILE_BYTES ? readFileSync(path, "utf8") : "";
  } catch {
    return "";
  }
}
