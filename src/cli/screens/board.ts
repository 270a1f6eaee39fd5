/** What is happening now: one line for a goal; a progress bar and a line for each item at work for a plan. */
import type { LoopEvent } from "../../api/drive/options.js";
import { dollars, oneLine, wholeSeconds } from "../../core/format.js";
import { addCost } from "../../core/round.js";
import { lineageOf, siteWords } from "../../core/spec.js";
import { asText, type Paint } from "../output.js";
import { WAITS } from "./narrator.js";
import { dotted } from "./words.js";

const SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏";
export const FRAME_MS = 120;
const BAR_WIDTH = 24;

export const spinner = () => SPINNER[Math.floor(Date.now() / FRAME_MS) % SPINNER.length] ?? "";

type Lane = { name: string; role: string; iteration: number; since: number; place?: string; doing(): string };

export function board(paint: Paint) {
  const startedAt = Date.now();
  const lanes = new Map<string, Lane>();
  const costs = new Map<string, number | null>();
  /** For a plan: whether each item is finished. */
  let items: Map<string, boolean> | null = null;

  function see(event: LoopEvent): void {
    if (event.type === "warning") return;
    const lane = lanes.get(event.runId);
    if (event.type === "run.started" || event.type === "run.resumed") {
      const [item, { workflow }] = [lineageOf(event.spec), event.spec];
      if (workflow.kind === "graph") items = new Map();
      const name = item ? `${item.id} ${oneLine(item.title, 28)}` : "";
      lanes.set(event.runId, { name, role: "", iteration: 0, since: Date.now(), doing: () => "starting" });
    } else if (event.type === "graph.revised") {
      items = new Map(event.nodes.flatMap(({ key, state }) => (state === "aside" ? [] : [[key, state === "done"]])));
    } else if (event.type === "child.ended" && event.result.landed && items?.has(event.key)) items.set(event.key, true);
    else if (lane?.place && event.type === "round.ended")
      costs.set(event.runId, addCost(costs.get(event.runId) ?? null, event.report.usage.costUsd));
    else if (event.type === "run.ended") lanes.delete(event.runId);
    else if (lane && event.type === "run.moved") {
      const place = event.spec.site?.worker ? siteWords(event.spec) : "";
      Object.assign(lane, { place, doing: () => place || "merge queue" });
    } else if (lane && event.type === "round.started") {
      lane.role = event.role;
      // What another machine's agent is doing is not streamed.
      if (lane.place) Object.assign(lane, { iteration: event.iteration, doing: () => `${event.role} ${lane.place}` });
    } else if (lane && event.type === "activity") {
      const who = { agent: lane.role, check: "check", audit: "check", merge: "merge queue" }[event.step];
      Object.assign(lane, { iteration: event.iteration, doing: () => `${who}: ${event.text || "working"}` });
      // A run's own figure takes in the children that it has had.
      for (const id of costs.keys()) if (id.startsWith(`${event.runId}.`) && !items) costs.delete(id);
      if (lane.name || !items) costs.set(event.runId, event.costUsd);
    } else if (lane && event.type === "wait.started") {
      lane.doing = () => `waiting ${wholeSeconds(event.until - Date.now())} for ${WAITS[event.reason]}`;
    }
  }

  function lines(columns: number, rows: number): string[] {
    const cost = [...costs.values()].reduce(addCost, null);
    const totals = [wholeSeconds(Date.now() - startedAt), cost !== null && dollars(cost)];
    const line = (facts: string, doing: string) =>
      `${paint("cyan", facts)}  ${oneLine(asText(doing), Math.max(10, columns - facts.length - 3))}`;
    const round = ({ iteration }: Lane) => iteration > 0 && `round ${iteration}`;
    const [top, ...children] = lanes.values();
    if (!top) return [];
    const childLines = children
      .slice(0, Math.max(1, rows - 3))
      .map((lane) =>
        line(`${spinner()} ${dotted([lane.name, round(lane), wholeSeconds(Date.now() - lane.since)])}`, lane.doing()),
      );
    if (!items)
      return [
        line(`${spinner()} ${dotted([round(top), ...totals])}`, children.length > 0 ? "" : top.doing()),
        ...childLines,
      ];

    const done = [...items.values()].filter(Boolean).length;
    const filled = Math.round((BAR_WIDTH * done) / Math.max(1, items.size));
    const bar = `${"█".repeat(filled)}${"░".repeat(BAR_WIDTH - filled)}`;
    return [
      line(`${bar} ${dotted([`${done}/${items.size}`, ...totals])}`, children.length > 0 ? "" : top.doing()),
      ...childLines,
    ];
  }

  return { see, lines };
}
