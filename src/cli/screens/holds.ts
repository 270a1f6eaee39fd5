/** How a hold is worded, in a run's lines and in `status`. */
import type { HoldListing } from "../../api/drive/holds.js";
import { oneLine } from "../../core/format.js";
import type { Paint } from "../output.js";
import { clockTime } from "./words.js";

export const CAUSES = {
  usage_limit: "is at its usage limit",
  login: "is not logged in",
  credit: "has no credit",
  outage: "cannot reach its provider",
};

export function holdLines(holds: HoldListing[], paint: Paint): string[] {
  const lines = holds.map(({ agent, cause, until, runId }) => {
    const words = `${oneLine(agent, 100)} ${CAUSES[cause]}, as run ${runId} found.`;
    return paint("yellow", `${words} It is held until ${clockTime(Date.parse(until))}.`);
  });
  return lines.length > 0 ? [...lines, `autoloop holds lift  ${paint("dim", "# try again now")}`] : [];
}
