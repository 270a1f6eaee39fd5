/** Narrowing for JSON that another program wrote. A wrong shape reads as absent, so nothing here throws. */

import { readFileSync, statSync } from "node:fs";
import { isObject, jsonObject } from "../core/json.js";

export type Fields = Readonly<Record<string, unknown>>;

export const fields = (value: unknown): Fields => (isObject(value) ? value : {});
export const list = (value: unknown): unknown[] => (Array.isArray(value) ? value : []);
export const text = (value: unknown): string => (typeof value === "string" ? value : "");

/** A count or a price: never negative, and small enough that sums stay finite. */
export const amount = (value: unknown): number | null =>
  typeof value === "number" && value >= 0 && value <= Number.MAX_SAFE_INTEGER ? value : null;

/** Most lines that are no JSON are known by their first character, which spares a throw. */
export const parseFields = (json: string): Fields | null =>
  json.trimStart().startsWith("{") ? jsonObject(json) : null;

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
