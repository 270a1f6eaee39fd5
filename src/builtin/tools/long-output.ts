import { rmSync, writeFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { clip } from "../../core/format.js";
import { namesIn, orElse } from "../../host/files.js";
import { privateDir } from "../../host/home.js";
import { randomId } from "../../host/id.js";
import type { ToolContext } from "../tool.js";

/** About 7,500 tokens. */
export const LONGEST_RESULT = 30_000;

export const spillDirIn = (folder: string) => join(folder, `${process.pid}-${randomId(12)}`);

/** An agent's own folder, and any beside it whose process crashed. */
export function removeSpills(own: string): void {
  for (const name of namesIn(dirname(own))) {
    const isInUse = name !== basename(own) && orElse(false, () => process.kill(Number.parseInt(name, 10), 0));
    if (!isInUse) rmSync(join(dirname(own), name), { recursive: true, force: true });
  }
}

export const spillFile = ({ spillDir }: ToolContext) => join(privateDir(spillDir), `${randomId(8)}.txt`);

function spill(text: string, context: ToolContext): string {
  const file = spillFile(context);
  writeFileSync(file, text, { mode: 0o600, flag: "wx" });
  return file;
}

export const restIsIn = (file: string) => `[Cut. Use read or grep on ${file} for the rest.]`;

/** The text, or its two ends and where to find it whole. */
export function fitted(text: string, context: ToolContext, most = LONGEST_RESULT): string {
  if (text.length <= most) return text;
  return `${clip(text, most)}\n${restIsIn(spill(text, context))}`;
}

const SHOWN_ROWS = 200;

/** The first rows of a search, and where the others are. */
export function listing(rows: string[], isWhole: boolean, context: ToolContext): string {
  const early = isWhole ? "" : "\n[The search stopped early. Narrow it.]";
  let room = LONGEST_RESULT;
  const shown = rows.slice(0, SHOWN_ROWS).filter((row) => {
    room -= row.length + 1;
    return room >= 0;
  });
  if (shown.length === rows.length) return (rows.join("\n") || "No matches.") + early;
  const rest = restIsIn(spill(rows.join("\n"), context));
  return `${shown.join("\n")}\n[${shown.length} of ${rows.length} lines.] ${rest}${early}`;
}
