import type { PlanStatus } from "../../api/plans/status.js";
import type { Paint } from "../output.js";

/** Loopy's labels, in its order. */
const LABELS = {
  iteration: "Iteration",
  currentPhase: "Current phase",
  lastStatus: "Last status",
  lastTest: "Last test",
  lastError: "Last error",
  lastHint: "Last hint",
  lastHintAt: "Last hint at",
  hintCount: "Hint count",
  lastBytes: "Last bytes",
  updatedAt: "Updated at",
} satisfies Partial<Record<keyof PlanStatus, string>>;

export const planStatusLines = (status: PlanStatus, paint: Paint) => [
  `${paint("bold", status.file)} · ${status.runId} · ${status.landed} landed, ${status.open} open`,
  ...(Object.keys(LABELS) as (keyof typeof LABELS)[]).map((field) =>
    paint("plain", `${LABELS[field]}: ${status[field] ?? "n/a"}`),
  ),
];
