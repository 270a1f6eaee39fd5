/** Narrowing for JSON that another program wrote. A wrong shape reads as absent, so nothing here throws. */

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
