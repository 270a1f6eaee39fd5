export type KeyTables = Record<never, never>;

/** Part of format 1. */
export const KEY_TABLES: string[] = [];
