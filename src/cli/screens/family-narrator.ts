/** A run and its children on one screen. A child is heard from when something goes wrong, and when it ends. */
import type { LoopEvent } from "../../api/drive/options.js";
import type { Ending } from "../../core/events.js";
import { proofWords } from "../../core/evidence-words.js";
import { oneLine } from "../../core/format.js";
import { type Item, lineageOf, siteWords } from "../../core/spec.js";
import { isFinished } from "../../core/state.js";
import type { Paint } from "../output.js";
import { narrator, rowsWith } from "./narrator.js";
import { dotted } from "./words.js";

type Child = {
  item: Pick<Item, "id" | "title">;
  narrate: ReturnType<typeof narrator>;
  evidence: string[];
  commit: string | null;
};

export function familyNarrator(paint: Paint, verbose: boolean): (event: LoopEvent) => string[] {
  const top = narrator(paint);
  const { marked, row } = rowsWith(paint);
  const children = new Map<string, Child>();

  function endLine({ item, evidence, commit }: Child, ending: Ending): string {
    const { stopReason, detail } = ending;
    const title = oneLine(item.title, 70);
    if (isFinished(ending))
      return marked("good", title, item.id) + paint("dim", `  ${dotted([commit?.slice(0, 8), ...evidence])}`);
    const hint = stopReason === "question" ? " (`autoloop status` shows how to answer)" : "";
    return marked(stopReason === "question" ? "note" : "bad", `${title}: ${detail}${hint}`, item.id);
  }

  return (event) => {
    if (event.type === "warning") return [];
    const spec = event.type === "run.started" || event.type === "run.resumed" ? event.spec : null;
    const lineage = spec && lineageOf(spec);
    if (lineage) {
      // A step has the screen to itself, so it is told as a run of its own would be.
      const isStep = spec.part?.kind === "step";
      const item = { title: lineage.title, id: spec.part ? `${spec.part.kind} ${lineage.id}` : lineage.id };
      const narrate = isStep ? narrator(paint) : narrator(paint, { label: item.id, verbose });
      children.set(event.runId, { item, narrate, evidence: [], commit: null });
      return isStep ? [row(item.id, paint("bold", item.title))] : [];
    }
    const child = children.get(event.runId);
    if (!child) return top(event);
    if (event.type === "run.moved" && event.spec.site?.worker)
      return [row(child.item.id, paint("dim", dotted([oneLine(child.item.title, 70), siteWords(event.spec)])))];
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
