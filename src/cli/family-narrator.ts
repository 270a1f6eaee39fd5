/** A run and its children on one screen. A child is heard from when something goes wrong, and when it ends. */
import type { LoopEvent } from "../api/options.js";
import type { Ending } from "../core/events.js";
import { oneLine } from "../core/format.js";
import type { Item } from "../core/spec.js";
import { narrator, rowsWith } from "./narrator.js";
import type { Paint } from "./output.js";
import { dotted, proofWords } from "./words.js";

type Child = { item: Item; narrate: ReturnType<typeof narrator>; evidence: string[]; commit: string | null };

export function familyNarrator(paint: Paint, verbose: boolean): (event: LoopEvent) => string[] {
  const top = narrator(paint);
  const { marked } = rowsWith(paint);
  const children = new Map<string, Child>();

  function endLine({ item, evidence, commit }: Child, { stopReason, detail }: Ending): string {
    const title = oneLine(item.title, 70);
    if (stopReason === "completed")
      return marked("good", title, item.id) + paint("dim", `  ${dotted([commit?.slice(0, 8), ...evidence])}`);
    const hint = stopReason === "question" ? " (`autoloop status` shows how to answer)" : "";
    return marked(stopReason === "question" ? "note" : "bad", `${title}: ${detail}${hint}`, item.id);
  }

  return (event) => {
    if (event.type === "warning") return [];
    if ((event.type === "run.started" || event.type === "run.resumed") && event.spec.item) {
      const { item } = event.spec;
      children.set(event.runId, {
        item,
        narrate: narrator(paint, { label: item.id, verbose }),
        evidence: [],
        commit: null,
      });
      return [];
    }
    const child = children.get(event.runId);
    if (!child) return top(event);
    if (event.type === "work.landed") child.commit = event.commit;
    else if (event.type === "audit.ended")
      child.evidence = event.audit.proof ? [oneLine(proofWords(event.audit.proof), 80)] : [];
    else if (event.type === "round.started" && event.purpose === "review")
      child.evidence = [...new Set([...child.evidence, "reviewed"])];
    if (event.type !== "run.ended") return child.narrate(event);
    children.delete(event.runId);
    return [endLine(child, event.ending)];
  };
}
