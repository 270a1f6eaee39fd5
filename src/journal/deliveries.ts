export type DeliveryTables = Record<never, never>;

/** Part of format 1. */
export const DELIVERY_TABLES: string[] = [];
