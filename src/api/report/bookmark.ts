/** How far the user has read. */
import { join } from "node:path";
import { orElse, readOrEmpty, replaceFile } from "../../host/files.js";

/** Where the last report that had news began and ended, as ISO times. */
export type Bookmark = { since: string | null; until: string | null };

const fileIn = (home: string) => join(home, "reported.json");

/** A damaged time, or one from before the clock was set back, counts as none: better twice than never. */
export function readBookmark(home: string): Bookmark {
  const stored = orElse(null, () => JSON.parse(readOrEmpty(fileIn(home))));
  const past = (time: unknown) => (typeof time === "string" && Date.parse(time) <= Date.now() ? time : null);
  return { since: past(stored?.since), until: past(stored?.until) };
}

export const writeBookmark = (home: string, { since, until }: Bookmark) =>
  replaceFile(fileIn(home), `${JSON.stringify({ since, until })}\n`, { modeIfNew: 0o600 });
