import { render } from "preact";
import { useEffect, useErrorBoundary, useRef } from "preact/hooks";
import { address, link, type Query } from "./address.js";
import { HomePage } from "./pages/home.js";
import { HubPage, JobPage } from "./pages/hub.js";
import { MemoryPage } from "./pages/memory.js";
import { RoundPage } from "./pages/round.js";
import { RunPage } from "./pages/run.js";
import { RunsPage } from "./pages/runs.js";
import { StartPage } from "./pages/start.js";
import { StatsPage } from "./pages/stats.js";
import { Toast } from "./parts/actions.js";
import { Empty, Fault, Heading } from "./parts/basics.js";
import { Icon } from "./parts/icon.js";
import { connection, listen } from "./server.js";
import { switchTheme, theme } from "./theme.js";
import { capital } from "./words.js";

const PLACES = ["home", "runs", "hub", "memory", "stats"] as const;

function Page({ path: [place = "home", id, part, call, tab], query }: { path: string[]; query: Query }) {
  const [error] = useErrorBoundary();
  if (error) return <Fault text={`This page could not be shown (${error.message}). Load it again.`} />;
  if (place === "home") return <HomePage />;
  if (place === "new") return <StartPage {...query} />;
  if (place === "runs" && id && call) return <RoundPage id={id} call={call} tab={tab} />;
  if (place === "runs") return id ? <RunPage id={id} tab={part} before={query.before} /> : <RunsPage {...query} />;
  if (place === "hub") return part ? <JobPage number={part} /> : <HubPage tab={id} before={query.before} />;
  if (place === "memory") return <MemoryPage {...query} />;
  if (place === "stats") return <StatsPage {...query} />;
  return (
    <>
      <Heading title="Not found" />
      <Empty title="There is no such page">
        Check the address, or go <a href={link("")}>home</a>.
      </Empty>
    </>
  );
}

function App() {
  const { path, query } = address.use();
  const state = connection.use();
  const main = useRef<HTMLElement>(null);
  // The tabs of a run or a round are one page, which keeps its data and the focus.
  const page = path.slice(0, path[2] === "rounds" ? 4 : 2).join("/");
  const shown = useRef(page);
  useEffect(() => {
    if (shown.current === page) return;
    shown.current = page;
    main.current?.focus({ preventScroll: true });
    scrollTo(0, 0);
  }, [page]);
  return (
    <>
      <button type="button" class="skip" onClick={() => main.current?.focus()}>
        Skip to the page
      </button>
      <header class="side">
        <a class="brand" href={link("")}>
          <Icon name="logo" />
          autoloop
        </a>
        <a class="button primary" href={link("new")}>
          <Icon name="plus" />
          New run
        </a>
        <nav aria-label="Main">
          {PLACES.map((place) => (
            <a
              key={place}
              href={link(place === "home" ? "" : place)}
              aria-current={place === (path[0] ?? "home") ? "page" : undefined}
            >
              <Icon name={place} />
              {capital(place)}
            </a>
          ))}
        </nav>
        <span class={`pulse ${state}`}>{state === "live" ? "Live" : state === "lost" ? "Offline" : "Connecting"}</span>
        <button
          type="button"
          class="quiet theme"
          aria-label={`Switch to the ${theme.use() === "dark" ? "light" : "dark"} theme`}
          onClick={switchTheme}
        >
          <Icon name="theme" />
        </button>
      </header>
      <main ref={main} tabIndex={-1}>
        {state === "lost" && (
          <Fault text="The connection is lost, so this may be out of date. It catches up by itself once `autoloop dashboard` or `autoloop up` is running. If one is, open the link that it printed." />
        )}
        <Page key={page} path={path} query={query} />
      </main>
      <Toast />
    </>
  );
}

listen();
render(<App />, document.body);
