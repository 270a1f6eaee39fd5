import { plural } from "../core/format.js";
import { wholeNumber } from "./arguments.js";
import { warn } from "./output.js";
import type { Flags } from "./table.js";

export const limitOf = ({ limit }: Flags) => (limit === undefined ? undefined : wholeNumber(limit, "--limit"));

/** On stderr, where it cannot be taken for a row. */
export const sayCut = (shown: number, noun: string) =>
  warn(`This shows only the latest ${plural(shown, noun)}. --limit N shows more.`);
