import * as v from "valibot";

/** Each has a literal `type`. */
export const NOTE_SCHEMAS = [
  v.object({ type: v.literal("task"), action: v.literal("add"), text: v.string(), soft: v.boolean() }),
] as const;
