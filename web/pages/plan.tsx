/** What a plan's run has that others do not. */
import { link } from "../address.js";
import { clock, Section } from "../parts/basics.js";
import { Graph } from "../parts/heavy.js";
import { Row } from "../parts/lists.js";
import { activity, type View } from "../server.js";
import { cost, duration, plural, shortId } from "../words.js";

type Plan = NonNullable<View<"run">["plan"]> & { isRunning: boolean };

export const PlanMap = (plan: Plan & { until: number }) => (
  <>
    {plan.items.length > 0 && (
      <Section title="Dependencies" aside={plan.leftOut > 0 && `${plan.leftOut} more items are not shown`}>
        <div class="panel">
          <Graph {...plan.diagram} label="Which items wait for which" isWide />
        </div>
      </Section>
    )}
    {plan.lanes.length > 0 && <Lanes {...plan} />}
  </>
);

function Lanes({ lanes, isRunning, until }: Plan & { until: number }) {
  const now = clock.use();
  const from = Math.min(...lanes.map((span) => span.from));
  const end = Math.max(from + 1, ...lanes.map(({ to }) => to ?? (isRunning ? now : until)));
  const share = (ms: number) => `${(100 * ms) / (end - from)}%`;
  const workers = [...new Set(lanes.map(({ worker }) => worker))].sort((a, b) => a - b);
  return (
    <Section title="Workers" aside={`over ${duration(end - from)}`}>
      <div class="panel">
        <div class="lanes">
          {workers.map((worker) => [
            <span key={worker}>Worker {worker}</span>,
            <div key={`${worker} did`}>
              {lanes
                .filter((span) => span.worker === worker)
                .map(({ title, runId, landed, to, ...span }) => (
                  <a
                    key={span.from}
                    class={to === null && isRunning ? "busy" : landed ? "good" : "warn"}
                    style={{ left: share(span.from - from), width: share((to ?? end) - span.from) }}
                    href={runId ? link(`runs/${runId}`) : undefined}
                    title={`${title}: ${duration((to ?? end) - span.from)}`}
                  >
                    <span>{title}</span>
                  </a>
                ))}
            </div>,
          ])}
        </div>
      </div>
    </Section>
  );
}

export function PlanItems({ items, isRunning }: Plan) {
  const steps = activity.use();
  if (items.length === 0) return null;
  return (
    <Section title="Items">
      <ul class="panel rows">
        {items.map(({ id, title, state, runId, phase, iterations, commit, costUsd, detail }) => (
          <Row
            key={`${id} ${title}`}
            state={state === "running" && !isRunning ? "interrupted" : state}
            title={title}
            to={runId && link(`runs/${runId}`)}
            facts={[phase, iterations > 0 && plural(iterations, "round"), commit && <code>{shortId(commit)}</code>]}
            end={costUsd !== null && <b>{cost(costUsd)}</b>}
            detail={state === "running" ? null : detail}
          >
            {state === "running" && runId && <p class="row-text step">{steps[runId]?.at(-1)}</p>}
          </Row>
        ))}
      </ul>
    </Section>
  );
}
