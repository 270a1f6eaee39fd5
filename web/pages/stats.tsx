import { link, type Query } from "../address.js";
import { Await, Empty, Figure, Heading, Meter, ProjectPicker, Scroller, Section } from "../parts/basics.js";
import { useView, type View } from "../server.js";
import { capital, cost, duration } from "../words.js";

export function StatsPage({ project }: Query) {
  const view = useView("stats", { project });
  return (
    <>
      <Heading title="Stats" below="Every run that the project has had.">
        {view.data && <ProjectPicker {...view.data} />}
      </Heading>
      <Await view={view}>
        {(stats) =>
          stats.presets.length === 0 ? (
            <Empty title="No runs in this project yet">
              Pick another project, or start a <a href={link("new", { project })}>new run</a>.
            </Empty>
          ) : (
            <Stats {...stats} />
          )
        }
      </Await>
    </>
  );
}

const share = (some: number, all: number) => (all > 0 ? `${Math.round((100 * some) / all)}%` : "–");

function Stats({ presets, agents }: View<"stats">) {
  const total = (key: "runs" | "running" | "verified" | "costUsd") =>
    presets.reduce((sum, row) => sum + (row[key] ?? 0), 0);
  const [runs, verified, usd] = [total("runs") - total("running"), total("verified"), total("costUsd") || null];
  const figures = {
    "Runs ended": runs.toLocaleString(),
    Verified: share(verified, runs),
    Spent: cost(usd),
    "Per verified run": cost(usd && verified ? usd / verified : null),
  };
  return (
    <>
      <dl class="panel padded figures spread">
        {Object.entries(figures).map(([name, value]) => (
          <Figure key={name} name={name}>
            {value}
          </Figure>
        ))}
      </dl>
      <Table by="preset" rows={presets.map((row) => ({ ...row, name: row.preset, runs: row.runs - row.running }))} />
      <Table by="agent" rows={byAgent(agents, ({ agent }) => agent)} />
      <Table by="model" rows={byAgent(agents, ({ agent, model }) => model ?? `${agent}'s default`)} />
    </>
  );
}

type Sums = Pick<View<"stats">["presets"][0], "runs" | "verified" | "avgIterations" | "avgDurationS" | "costUsd"> & {
  name: string;
};

type OfAgent = View<"stats">["agents"][0];

const byAgent = (agents: OfAgent[], nameOf: (row: OfAgent) => string) =>
  [...Map.groupBy(agents, nameOf)].map(([name, rows]): Sums => {
    const sum = (key: "results" | "verified" | "rounds" | "durationS" | "costUsd") =>
      rows.reduce((total, row) => total + (row[key] ?? 0), 0);
    const mean = (total: number) => (sum("results") > 0 ? total / sum("results") : null);
    return {
      ...{ name, runs: sum("results"), verified: sum("verified"), costUsd: sum("costUsd") || null },
      ...{ avgIterations: mean(sum("rounds")), avgDurationS: mean(sum("durationS")) },
    };
  });

const figuresOf = (by: string, { runs, verified, avgIterations, avgDurationS, costUsd }: Sums) => ({
  Runs: runs.toLocaleString(),
  // An agent's count has its reviews and retries in it.
  [by === "preset" ? "Mean rounds" : "Mean calls"]: avgIterations?.toFixed(1) ?? "–",
  "Mean time": avgDurationS === null ? "–" : duration(1000 * avgDurationS),
  Spent: cost(costUsd),
  "Per verified": cost(costUsd && verified ? costUsd / verified : null),
});

const Table = ({ by, rows: [first, ...rest] }: { by: string; rows: Sums[] }) =>
  !first ? null : (
    <Section title={`By ${by}`} aside={by !== "preset" && "each item or step counts as a run"}>
      <div class="panel">
        <Scroller label={`Runs by ${by}`}>
          <table>
            <thead>
              <tr>
                {[capital(by), "Verified", ...Object.keys(figuresOf(by, first))].map((name) => (
                  <th key={name} scope="col">
                    {name}
                  </th>
                ))}
              </tr>
            </thead>
            <tbody>
              {[first, ...rest].map((row) => (
                <tr key={row.name}>
                  <th scope="row">{row.name}</th>
                  <td data-label="Verified">
                    <Meter value={row.verified} of={row.runs} tone="good" />{" "}
                    <span>{share(row.verified, row.runs)}</span>
                  </td>
                  {Object.entries(figuresOf(by, row)).map(([label, value]) => (
                    <td key={label} data-label={label}>
                      {value}
                    </td>
                  ))}
                </tr>
              ))}
            </tbody>
          </table>
        </Scroller>
      </div>
    </Section>
  );
