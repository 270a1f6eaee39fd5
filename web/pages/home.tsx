import { link } from "../address.js";
import { Action } from "../parts/actions.js";
import { Await, Empty, Figure, Heading, Meter, Section, Time } from "../parts/basics.js";
import { Cards, Row, RunRows } from "../parts/lists.js";
import { act, activity, useView, type View } from "../server.js";
import { cost, dollars, kindWords, nameOf, plural } from "../words.js";

type Home = View<"home">;

export function HomePage() {
  const view = useView("home", { midnight: new Date().setHours(0, 0, 0, 0) });
  return <Await view={view}>{(home) => <Overview {...home} />}</Await>;
}

function Overview(home: Home) {
  const { cardCount, troubled, running, finished } = home;
  const needs = cardCount + troubled.length;
  if (needs + running.length + finished.length + home.holds.length === 0) return <Welcome />;
  const title = needs === 0 ? "Nothing needs you" : `${plural(needs, "thing")} ${needs === 1 ? "needs" : "need"} you`;
  const atWork = running.length === 0 ? "Nothing is" : running.length === 1 ? "1 run is" : `${running.length} runs are`;
  return (
    <>
      <Heading title={title} below={`${atWork} under way.`}>
        <Spend {...home} />
      </Heading>
      {home.holds.map(({ agent, cause, until }) => (
        <div key={agent + cause} class="panel standing warn">
          <p class="verdict">
            <span>
              <b>{agent}</b> is held ({cause.replace("_", " ")}). Its next try is <Time at={until} />.
            </span>
          </p>
          <Action label="Try it now" work={() => act("liftHold", { agent }).then(() => "The hold is lifted.")} />
        </div>
      ))}
      {needs > 0 && (
        <Section title="Needs you">
          <div class="stack">
            <Cards {...home} />
            {troubled.length > 0 && <RunRows runs={troubled} />}
          </div>
        </Section>
      )}
      {running.length > 0 && (
        <Section title="Running">
          <ul class="panel rows">
            {running.map((run) => (
              <Running key={run.id} {...run} />
            ))}
          </ul>
        </Section>
      )}
      {finished.length > 0 && (
        <Section title="Finished" aside={<a href={link("runs")}>All runs</a>}>
          <RunRows runs={finished} />
        </Section>
      )}
    </>
  );
}

const Spend = ({ spentUsd, hub }: Home) => (
  <dl class="figures">
    <Figure name="Spent today">{dollars(spentUsd)}</Figure>
    {hub && <HubSpend {...hub} />}
  </dl>
);

export const HubSpend = ({ spentUsd, capUsd }: NonNullable<Home["hub"]>) => (
  <Figure name="By the hub today">
    {dollars(spentUsd)} <small>{capUsd === null ? "with no cap" : `of ${dollars(capUsd)}`}</small>
    {capUsd !== null && <Meter value={spentUsd} of={capUsd} />}
  </Figure>
);

function Running(run: Home["running"][0]) {
  const { id, goal, state, role, project, kind, items, iterations, maxIterations, costUsd, maxCostUsd, wakeAt } = run;
  const family = Object.entries(activity.use()).filter(([runId]) => `${runId}.`.startsWith(`${id}.`));
  const step = family.flatMap(([, steps]) => steps.slice(-1))[0];
  return (
    <Row
      state={state}
      title={goal || id}
      to={link(`runs/${id}`)}
      facts={[
        nameOf(project),
        kindWords(kind),
        role ?? (family.length > 0 && `${plural(family.length, "agent")} at work`),
        items ? `${items.landed} of ${items.total} landed` : `${iterations} of ${plural(maxIterations, "round")} used`,
        wakeAt && (
          <>
            goes on <Time at={wakeAt} />
          </>
        ),
      ]}
      end={
        costUsd !== null && (
          <>
            <span>
              <b>{cost(costUsd)}</b> {maxCostUsd !== null && `of ${dollars(maxCostUsd)}`}
            </span>
            {maxCostUsd !== null && <Meter value={costUsd} of={maxCostUsd} />}
          </>
        )
      }
    >
      {step && <p class="row-text step">{step}</p>}
    </Row>
  );
}

const Welcome = () => (
  <>
    <Heading title="Nothing has run yet" below="Runs from every project on this machine appear here as they happen." />
    <Empty title="Give an agent a goal">
      Start a <a href={link("new")}>new run</a> here, or type <code>autoloop run "your goal"</code> in a project. With
      no agent set up, <code>autoloop demo</code> shows how it goes.
    </Empty>
  </>
);
