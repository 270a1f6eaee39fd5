import { Await, Empty, Section, Time } from "../parts/basics.js";
import { Row } from "../parts/lists.js";
import { useView, type View } from "../server.js";

export function Fleet() {
  return (
    <Await view={useView("fleet", {})}>
      {({ workers, hubs }) => (
        <>
          {workers.length === 0 ? (
            <Empty title="No worker is up">
              Run <code>autoloop worker</code> in a clone of your project, on any machine that shares this journal.
            </Empty>
          ) : (
            <ul class="panel rows">
              {workers.map((worker) => (
                <Worker key={worker.name} {...worker} />
              ))}
            </ul>
          )}
          {hubs.length > 0 && (
            <Section title="Hubs" aside="any takes events, and one hands out the work">
              <ul class="panel rows">
                {hubs.map(({ machine, leads }) => (
                  <Row key={machine} state={leads ? "leading" : "standing_by"} title={machine} facts={[]} />
                ))}
              </ul>
            </Section>
          )}
        </>
      )}
    </Await>
  );
}

const Worker = ({ name, state, busy, capacity, machine, agents, projects, startedAt }: View<"fleet">["workers"][0]) => (
  <Row
    state={state !== "up" ? state : busy > 0 ? "working" : "idle"}
    title={name}
    facts={[state !== "lost" && `${busy} of ${capacity} busy`, `on ${machine}`, agents.join(", ")]}
    end={
      <span>
        started <Time at={startedAt} />
      </span>
    }
  >
    <p class="row-text">{projects.join(", ")}</p>
  </Row>
);
