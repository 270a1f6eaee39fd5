import type { Round } from "#server/api/hub/rounds.js";
import { link } from "../address.js";
import { Action, Ask } from "../parts/actions.js";
import { Await, Empty, Facts, Heading, Pager, Said, Section, type State, Status, Tabs, Time } from "../parts/basics.js";
import { Cards, Row, Spent } from "../parts/lists.js";
import { act, useView, type View } from "../server.js";
import { capital, dollars } from "../words.js";
import { Fleet } from "./fleet.js";
import { HubSpend } from "./home.js";

type Paged = { before?: string };

const FIRING = { weekday: "short", hour: "2-digit", minute: "2-digit" } as const;

const TABS = { rules: Rules, events: Events, cards: AllCards, workers: Fleet };

export function HubPage({ tab, before }: Paged & { tab?: string }) {
  const { data } = useView("hub", {});
  const names = (Object.keys(TABS) as (keyof typeof TABS)[]).filter(
    (name) => name !== "workers" || name === tab || data?.isShared,
  );
  const current = names.find((name) => name === tab) ?? "rules";
  const Tab = TABS[current];
  const standing = data?.hub?.isRunning
    ? "The hub is running."
    : "The hub is not running: start it with `autoloop up`.";
  return (
    <>
      <Heading
        title="Hub"
        below={<Said text={`Rules start agents on events and schedules. ${data ? standing : ""}`} />}
      >
        {data?.hub && (
          <dl class="figures">
            <HubSpend {...data.hub} />
          </dl>
        )}
      </Heading>
      <Tabs
        label="Hub"
        tabs={names.map((name) => [capital(name), link(`hub/${name}`)])}
        current={names.indexOf(current)}
      />
      <Tab before={before} />
    </>
  );
}

const told = (words: string) => (result: { hubRunning: boolean }) =>
  result.hubRunning ? words : `${words} No hub is running: start one with \`autoloop up\`.`;

function Rules({ before }: Paged) {
  return (
    <Await view={useView("rules", { before })}>
      {({ rules, fault, runs, nextBefore }) => (
        <>
          {rules.length === 0 ? (
            <Empty title="No rules are in force">
              {fault} <code>autoloop rules init</code> writes a first one, and <code>autoloop check</code> finds faults.
            </Empty>
          ) : (
            <ul class="panel rows">
              {rules.map((rule) => (
                <Rule key={rule.name} {...rule} />
              ))}
            </ul>
          )}
          {runs.length > 0 && (
            <Section title="Rounds" aside="open one to see why it ran">
              <ul class="panel rows">
                {runs.map((round) => (
                  <Row
                    key={round.run}
                    state={stateOf(round)}
                    title={titleOf(round)}
                    to={link(`hub/rounds/${round.run}`)}
                    facts={[`round ${round.run}`, agentOf(round), round.attempts > 1 && `attempt ${round.attempts}`]}
                    end={<Spent usd={round.usage?.cost ?? null} at={round.finishedAt ?? round.createdAt} />}
                  >
                    <p class="row-text">{round.summary ?? round.error}</p>
                  </Row>
                ))}
              </ul>
              <Pager older={nextBefore} />
            </Section>
          )}
        </>
      )}
    </Await>
  );
}

const titleOf = ({ rule, lane }: Round) => (lane ? `${rule}: ${lane}` : rule);

const agentOf = ({ agent, worker }: Round) => (worker ? `${agent} on ${worker}` : agent);

function stateOf({ state, outcome }: Round): State {
  if (state === "claimed") return "running";
  return outcome && outcome !== "unverified" ? outcome : state;
}

const Rule = ({ name, when, to, next, paused, claimed, queued, done }: View<"rules">["rules"][0]) => (
  <Row
    state={paused ? "paused" : claimed > 0 ? "running" : "cron" in when ? "scheduled" : "listening"}
    title={name}
    facts={[
      next && !paused && (
        <>
          next {new Date(next).toLocaleString(undefined, FIRING)}, <Time at={next} />
        </>
      ),
      paused?.reason,
      to,
      queued > 0 && `${queued} queued`,
      `${done} done`,
    ]}
    end={
      <div class="buttons">
        {paused ? (
          <Action label="Resume" work={() => act("resumeRule", { name }).then(told("Resumed."))} />
        ) : (
          <>
            <Action label="Run now" work={() => act("runRule", { name }).then(told("Queued."))} />
            <Action label="Pause" work={() => act("pauseRule", { name }).then(() => "Paused.")} />
          </>
        )}
      </div>
    }
  >
    <p class="row-text">
      {"cron" in when ? "At " : "On "}
      <code>{"cron" in when ? when.cron : when.types.join(", ")}</code>
      {"cron" in when ? ` in ${when.timezone}` : ` from ${when.source}`}
    </p>
  </Row>
);

const FATES: Record<View<"events">["events"][0]["fate"], [State, string]> = {
  routed: ["taken", ""],
  unrouted: ["ignored", "No rule takes it."],
  skipped: ["ignored", "Every rule that takes it was paused."],
  untrusted: ["blocked", "Its sender is not trusted, so it started nothing."],
  fused: ["blocked", "It came of too long a chain of events, so it started nothing."],
};

function Events({ before }: Paged) {
  return (
    <Await view={useView("events", { before })}>
      {({ events, older }) =>
        events.length === 0 ? (
          <Empty title="No events yet">
            Send one with <code>autoloop emit TYPE</code>, or point a webhook at the hub.
          </Empty>
        ) : (
          <div>
            <ul class="panel rows">
              {events.map(({ id, type, subject, summary, source, fate, at, jobs }) => (
                <Row
                  key={id}
                  state={FATES[fate][0]}
                  title={summary || type}
                  facts={[<code key="type">{type}</code>, subject, `from ${source}`]}
                  end={<Time at={at} />}
                >
                  <p class="row-text">
                    {FATES[fate][1]}
                    {jobs.map(({ job, rule }) => (
                      <span key={job}>
                        “{rule}” took it in <a href={link(`hub/rounds/${job}`)}>round {job}</a>.{" "}
                      </span>
                    ))}
                  </p>
                </Row>
              ))}
            </ul>
            <Pager older={older} />
          </div>
        )
      }
    </Await>
  );
}

function AllCards({ before }: Paged) {
  return (
    <Await view={useView("cards", { before })}>
      {({ settled, older, ...open }) => (
        <>
          <Section title="Open">
            <div class="stack">
              <Cards {...open} />
              {open.cardCount === 0 && (
                <Empty title="No card is open">Your agents' questions and notices appear here.</Empty>
              )}
            </div>
          </Section>
          {settled.length > 0 && (
            <Section title="Settled">
              <ul class="panel rows">
                {settled.map(({ id, title, text, options, choice, answer, result, by, rule, runId, ...card }) => (
                  <Row
                    key={id}
                    state="done"
                    title={title}
                    to={runId && link(`runs/${runId}`)}
                    facts={[card.kind === "ask" ? "question" : "notice", rule, by && `by ${by}`]}
                    end={<Time at={card.decidedAt ?? card.createdAt} />}
                  >
                    <p class="row-text">
                      {card.kind === "ask"
                        ? [options[choice ?? -1], answer].filter(Boolean).join(". ") || result
                        : text}
                    </p>
                  </Row>
                ))}
              </ul>
              <Pager older={older} />
            </Section>
          )}
        </>
      )}
    </Await>
  );
}

export function JobPage({ number }: { number: string }) {
  return (
    <Await view={useView("job", { number })}>
      {(job) => (
        <>
          <Heading
            title={titleOf(job)}
            above={
              <>
                <a href={link("hub")}>Hub</a>
                <span>Round {job.run}</span>
              </>
            }
            below={
              <Facts
                of={[
                  <Status key="state" state={stateOf(job)} />,
                  agentOf(job),
                  job.usage?.cost && dollars(job.usage.cost),
                ]}
              />
            }
          >
            {!job.finishedAt && (
              <Ask
                label="Stop"
                title="Stop this round?"
                confirm="Stop round"
                isDestructive
                work={() => act("cancelJob", { number }).then(() => "Stopped.")}
              >
                <p>Its agent is ended, and its events are not taken up again.</p>
              </Ask>
            )}
            {job.runId && (
              <a class="button" href={link(`runs/${job.runId}`)}>
                Open its run
              </a>
            )}
          </Heading>
          <Section title="Why it ran, and what came of it">
            <ol class="panel timeline">
              {job.steps.map(({ text, at, type }, key) => (
                <li key={key}>
                  <span
                    class={`bead ${type === "event.received" ? "busy" : type === "card.opened" ? "warn" : "plain"}`}
                  />
                  <div class="turn-head">
                    <span dir="auto">{text}</span>
                    <Facts of={[<Time key="at" at={at} />]} />
                  </div>
                </li>
              ))}
            </ol>
          </Section>
        </>
      )}
    </Await>
  );
}
