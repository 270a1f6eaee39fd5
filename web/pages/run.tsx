import { link } from "../address.js";
import {
  Await,
  clock,
  Empty,
  Facts,
  Figure,
  Heading,
  lookOf,
  Meter,
  Pager,
  Said,
  Section,
  Status,
  Tabs,
  Time,
} from "../parts/basics.js";
import { Chart, Graph, Markdown, Patch } from "../parts/heavy.js";
import { Icon } from "../parts/icon.js";
import { Cards, Notes, Row, RunRows } from "../parts/lists.js";
import { activity, useView, type View } from "../server.js";
import { cost, dollars, duration, nameOf, roundName, shortId } from "../words.js";
import { PlanItems, PlanMap } from "./plan.js";
import { RunActions } from "./run-actions.js";

type Run = View<"run">;

export function RunPage({ id, tab, before }: { id: string; tab?: string; before?: string }) {
  const view = useView("run", { id, before });
  return (
    <Await view={view}>
      {(run) => (
        <>
          <Heading
            title={run.goal || run.id}
            above={
              <>
                <a href={link("runs", { project: run.project })}>{nameOf(run.project)}</a>
                {run.parentId && <a href={link(`runs/${run.parentId}`)}>{run.parentId}</a>}
                <span>{run.id}</span>
              </>
            }
          >
            <RunActions {...run} />
          </Heading>
          <Standing {...run} />
          {run.cardCount > 0 && (
            <Section title="Needs you">
              <div class="stack">
                <Cards {...run} />
              </div>
            </Section>
          )}
          <Tabs
            label="Run"
            tabs={[
              ["Overview", link(`runs/${run.id}`)],
              ["Changes", link(`runs/${run.id}/changes`)],
            ]}
            current={tab === "changes" ? 1 : 0}
          />
          {tab === "changes" ? <Changes id={run.id} version={run.tree} /> : <Overview {...run} />}
        </>
      )}
    </Await>
  );
}

function Standing(run: Run) {
  const { state, detail, limits, iterations, costUsd, plan, wakeAt, rounds } = run;
  const now = clock.use();
  // The journal counts time once a round has ended.
  const since = rounds[0]?.ended === null ? rounds[0].startedAt : run.updatedAt;
  const open = state === "running" ? Math.max(0, now - since) : 0;
  const [used, most] = plan ? [plan.landed, plan.landed + plan.open] : [iterations, limits.maxIterations];
  return (
    <div class={`panel standing ${lookOf(state).tone}`}>
      <div class="verdict">
        <p role="status">
          <Status state={state} />
        </p>
        <p>
          <Said text={detail ?? doing(run)} /> {wakeAt && <Time at={wakeAt} />}
          {run.undone && <b class="warn">{run.undone} has since been undone.</b>}
        </p>
      </div>
      <dl class="figures">
        <Figure name={plan ? "Landed" : "Rounds"}>
          {used} <small>of {most}</small>
          <Meter value={used} of={most} tone={plan ? "good" : undefined} />
        </Figure>
        <Figure name={run.isEstimate ? "Cost, estimated" : "Cost"}>
          {cost(costUsd)}{" "}
          <small>{costUsd === null ? "not reported" : limits.maxCostUsd && `of ${dollars(limits.maxCostUsd)}`}</small>
          {costUsd !== null && limits.maxCostUsd !== null && <Meter value={costUsd} of={limits.maxCostUsd} />}
        </Figure>
        <Figure name="Worked">{duration(open ? Math.round((run.workedMs + open) / 1000) * 1000 : run.workedMs)}</Figure>
      </dl>
    </div>
  );
}

function doing({ state, role, plan, children }: Run): string {
  if (state === "interrupted") return "The process that drove it has gone. Nothing is lost: resume it to go on.";
  if (state === "sleeping") return "It is waiting at no cost, and goes on by itself";
  if (role) return `The ${role} is at work.`;
  if (plan) return "Each item lands as a commit once it passes.";
  return children.some((child) => child.state === "running")
    ? "Its steps are at work."
    : "autoloop is checking the work.";
}

function Overview(run: Run) {
  const { evidence, roles, plan, costs, metric, children, rounds, opening, tasks, fullGoal, goal } = run;
  return (
    <>
      {plan && <PlanMap {...plan} isRunning={run.state === "running"} until={run.updatedAt} />}
      <div class="columns">
        <div>
          {fullGoal.length > 200 && fullGoal !== goal && (
            <details class="panel padded">
              <summary>The whole goal</summary>
              <Markdown text={fullGoal} />
            </details>
          )}
          {plan && <PlanItems {...plan} isRunning={run.state === "running"} />}
          {children.length > 0 && (
            <Section title="Steps and branches">
              <RunRows runs={children} />
            </Section>
          )}
          {(rounds.length > 0 || opening.length > 0 || (!plan && children.length === 0)) && <Timeline {...run} />}
        </div>
        <div>
          {evidence.length > 0 && (
            <Section title="Evidence">
              <div class="panel padded evidence">
                <Notes notes={evidence} />
              </div>
            </Section>
          )}
          {roles && (
            <Section title="Roles">
              <div class="panel">
                <Graph {...roles} label="Who hands over to whom" />
              </div>
            </Section>
          )}
          {metric && metric.series.length > 1 && (
            <Section title={`Metric: ${metric.name}`} aside={metric.best !== null && `best ${figure(metric.best)}`}>
              <Chart
                label="The metric"
                step="round"
                points={metric.series.map(({ iteration, value }) => [iteration, value])}
                format={figure}
              />
            </Section>
          )}
          {costs.length > 2 && (
            <Section title="Cost so far">
              <Chart label="Cost so far" step="agent call" points={costs} format={dollars} />
            </Section>
          )}
          {tasks.length > 0 && (
            <Section title="Tasks">
              <ul class="panel rows">
                {tasks.map(({ id, text, status }) => (
                  <Row key={id} state={status} title={text} facts={[id]} />
                ))}
              </ul>
            </Section>
          )}
          <Details {...run} />
        </div>
      </div>
    </>
  );
}

const figure = (value: number) => value.toLocaleString(undefined, { notation: "compact", maximumSignificantDigits: 4 });

function Details({ kind, agent, model, check, branch, commit, createdAt, project, job }: Run) {
  const rows = {
    Kind: kind,
    Agent: [agent, model].filter(Boolean).join(", "),
    Check: check.length > 0 ? <code>{check.join(" && ")}</code> : "none",
    Branch: branch && <code>{branch}</code>,
    Commit: commit && <code>{shortId(commit)}</code>,
    Started: <Time at={createdAt} />,
    "Started by": job && <a href={link(`hub/rounds/${job}`)}>the hub's round {job}</a>,
    Folder: <code>{project}</code>,
  };
  return (
    <Section title="Details">
      <dl class="panel padded pairs">
        {Object.entries(rows).map(([name, value]) =>
          value ? [<dt key={name}>{name}</dt>, <dd key={`${name} is`}>{value}</dd>] : null,
        )}
      </dl>
    </Section>
  );
}

function Timeline({ id, state, rounds, opening, older, createdAt }: Run) {
  const steps = activity.use()[id];
  return (
    <Section title="Timeline" aside="newest first">
      <ol class="panel timeline">
        {rounds.map((round, at) => {
          const isLive = round.ended === null && at === 0 && state === "running";
          const tones = round.notes.map(({ tone }) => tone);
          const tone = isLive ? "busy" : (["bad", "warn", "good"] as const).find((each) => tones.includes(each));
          return (
            <li key={round.call}>
              <span class={`bead ${tone ?? "plain"}`}>{isLive && <Icon name="spin" />}</span>
              <div class="turn-head">
                <a href={link(`runs/${id}/rounds/${round.call}`)}>{roundName(round)}</a>
                <Facts
                  of={[
                    round.role,
                    round.topic && <code>{round.topic}</code>,
                    round.tree && <a href={link(`runs/${id}/rounds/${round.call}/diff`)}>diff</a>,
                  ]}
                />
                <Facts
                  of={[
                    round.durationMs !== null && duration(round.durationMs),
                    round.costUsd && dollars(round.costUsd),
                  ]}
                />
              </div>
              {isLive && <Steps steps={steps ?? []} isLive />}
              {round.message && round.purpose !== "review" && (
                <p dir="auto">
                  <Said text={round.message} />
                </p>
              )}
              <Notes notes={round.notes} />
            </li>
          );
        })}
        {older === null && (
          <li>
            <span class="bead plain" />
            <div class="turn-head">
              <b>Started</b>
              <Facts of={[<Time key="at" at={createdAt} />]} />
            </div>
            <Notes notes={opening} />
          </li>
        )}
      </ol>
      <Pager older={older} />
    </Section>
  );
}

export const Steps = ({ steps, isLive }: { steps: string[]; isLive?: boolean }) => (
  <ol class={`steps ${isLive ? "live" : ""}`} aria-label="Agent activity">
    {steps.length === 0 && <li>{isLive ? "It has printed nothing yet." : "It printed nothing."}</li>}
    {steps.map((step, at) => (
      <li key={at}>{step}</li>
    ))}
  </ol>
);

/** Git is asked again only when `version`, the tree, has moved. */
export function Changes({ id, call, version }: { id: string; call?: string; version: string | null }) {
  const view = useView("changes", { id, call }, version);
  return (
    <Await view={view}>
      {({ patch, isCut }) => (
        <>
          {isCut && (
            <Empty title="This diff is too large to show whole">
              <code>autoloop diff {id}</code> prints all of it.
            </Empty>
          )}
          {patch && <Patch patch={patch} />}
          {!patch && !isCut && <Empty title="No files changed">A round's edits appear here once it has ended.</Empty>}
        </>
      )}
    </Await>
  );
}
