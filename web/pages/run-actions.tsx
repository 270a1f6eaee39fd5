import { Action, Ask, Field, LimitFields } from "../parts/actions.js";
import { act, type View } from "../server.js";
import { cost, plural } from "../words.js";

const AT_A_LIMIT = ["max_iterations", "cost_budget", "max_runtime"];

export function RunActions({ id, can, state, stopReason, limits, costUsd, branch }: View<"run">) {
  const resume = (values: object) => act("resume", { ...values, id }).then(() => "Resumed.");
  return (
    <>
      {can.guide && (
        <Ask
          label="Guide"
          title="Guide this run"
          confirm="Send guidance"
          work={async ({ text = "" }) =>
            (await act("guide", { id, text })).running
              ? "Guidance sent."
              : "Guidance kept. Resume the run to act on it."
          }
        >
          <Field label="Guidance" hint="Every later round is told this.">
            <textarea name="text" rows={4} required placeholder="Leave the schema alone" />
          </Field>
        </Ask>
      )}
      {can.undoRewind && <Rewind id={id} to="undo" label="Undo rewind" moment="before the last rewind" />}
      {can.rewind && <Rewind id={id} to="start" label="Rewind" moment="before the run began" />}
      {can.stop && (
        <Ask
          label="Stop"
          title="Stop this run?"
          confirm="Stop run"
          isDestructive
          work={() => act("stop", { id }).then(() => "Stopped. The work so far is kept.")}
        >
          <p>Its agents are ended now. The work so far is kept, and you can resume it.</p>
        </Ask>
      )}
      {can.resume &&
        (AT_A_LIMIT.includes(stopReason ?? "") ? (
          <Ask label="Resume" look="primary" title="Resume with higher limits" confirm="Resume run" work={resume}>
            <p>It stopped at a limit. Each one counts for the whole run, with what has been used so far.</p>
            <LimitFields
              rounds={`now ${limits.maxIterations}`}
              usd={`now ${cost(limits.maxCostUsd)}`}
              spentUsd={stopReason === "cost_budget" ? (costUsd ?? 0) : undefined}
              isOutOfTime={stopReason === "max_runtime"}
            />
          </Ask>
        ) : (
          <Action label="Resume" look={can.merge ? undefined : "primary"} work={resume} />
        ))}
      {can.merge && (
        <Ask
          label="Merge"
          look="primary"
          title="Merge this work?"
          confirm="Merge work"
          work={() => act("merge", { id }).then(() => "Merging. It lands if the check holds on the merged files.")}
        >
          <p>
            <code>{branch}</code> goes into the branch that it started from, once the merged files have been checked.
            {state !== "verified" && " This run is not verified, so your word stands in for the review."}
          </p>
        </Ask>
      )}
    </>
  );
}

export const Rewind = ({ id, to, label, moment }: Record<"id" | "to" | "label" | "moment", string>) => (
  <Ask
    label={label}
    title="Rewind the files?"
    confirm="Rewind files"
    isDestructive
    work={async () =>
      `Put back ${plural((await act("rewind", { id, to })).files.length, "file")}. The run's page can undo it.`
    }
  >
    <p>
      The working files go back to how they were {moment}, and that includes edits of your own since. Commits and
      branches stay. You can undo it.
    </p>
  </Ask>
);
