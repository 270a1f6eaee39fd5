/** What a project remembers between runs. */

export type MemoryRow = { root: string; id: string; text: string };

/** Part of format 1. */
export const MEMORY_TABLES = ["create table memories (root text not null, id text not null, text text not null)"];
