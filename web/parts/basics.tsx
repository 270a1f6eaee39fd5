/** The small pieces that every page is made of. */
import type { ComponentChildren, ComponentType } from "preact";
import { useEffect, useState } from "preact/hooks";
import { address, go, here } from "../address.js";
import { connection, type Loaded } from "../server.js";
import { store } from "../store.js";
import { nameOf, relative } from "../words.js";
import { Icon, type IconName } from "./icon.js";

type Parent = { children?: ComponentChildren };

export const clock = store(Date.now());
setInterval(() => clock.set(Date.now()), 1_000);

export function Time({ at }: { at: number | string }) {
  const date = new Date(at);
  return (
    <time dateTime={date.toISOString()} title={date.toLocaleString()}>
      {relative(date.getTime(), clock.use())}
    </time>
  );
}

/** The server's sentences name commands in backticks. */
export const Said = ({ text }: { text: string }) => (
  <>{text.split(/`([^`\n]+)`/).map((part, at) => (at % 2 ? <code key={at}>{part}</code> : part))}</>
);

/** Small facts in a row. Those that do not apply are left out. */
export const Facts = ({ of }: { of: ComponentChildren[] }) => (
  <span class="facts">
    {of.filter(Boolean).map((fact, at) => (
      <span key={at}>{fact}</span>
    ))}
  </span>
);

type HeadingProps = Parent & { title: string; above?: ComponentChildren; below?: ComponentChildren };

export function Heading({ title, above, below, children }: HeadingProps) {
  useEffect(() => {
    document.title = `${title} · autoloop`;
  }, [title]);
  return (
    <header class="heading">
      <div>
        {above && <p class="crumbs">{above}</p>}
        <h1 dir="auto">{title}</h1>
        {below && <p class="soft">{below}</p>}
      </div>
      {children && <div class="buttons">{children}</div>}
    </header>
  );
}

export const Section = ({ title, aside, children }: Parent & { title: string; aside?: ComponentChildren }) => (
  <section>
    <div class="section-head">
      <h2>{title}</h2>
      {aside && <span class="soft">{aside}</span>}
    </div>
    {children}
  </section>
);

/** One of a `<dl class="figures">`. */
export const Figure = ({ name, children }: Parent & { name: string }) => (
  <div>
    <dt>{name}</dt>
    <dd>{children}</dd>
  </div>
);

export const Empty = ({ title, children }: Parent & { title: string }) => (
  <div class="empty">
    <strong>{title}</strong>
    <p>{children}</p>
  </div>
);

export const Fault = ({ text, children }: Parent & { text?: string }) =>
  text ? (
    <p class="fault" role="alert">
      <Icon name="alert" />
      <span>
        <Said text={text} />
      </span>
      {children}
    </p>
  ) : null;

const Skeleton = () => (
  <div class="skeleton" role="status" aria-label="Loading">
    <i />
    <i />
    <i />
  </div>
);

export function Await<T>({ view, children }: { view: Loaded<T>; children(data: T): ComponentChildren }) {
  // What was last known stays, under the reason that it is old. A lost connection has its own notice.
  const isLost = connection.use() === "lost";
  return (
    <>
      <Fault text={view.data && isLost ? undefined : view.error}>
        <button type="button" onClick={view.retry}>
          Try again
        </button>
      </Fault>
      {view.data ? children(view.data) : !view.error && <Skeleton />}
    </>
  );
}

/** A component whose code is fetched when it is first shown. */
export function lazy<Props extends object>(load: () => Promise<ComponentType<Props>>) {
  let Known: ComponentType<Props> | undefined;
  return (props: Props) => {
    const [hasFailed, setFailed] = useState<boolean>();
    const wasKnown = Known !== undefined;
    useEffect(() => {
      if (wasKnown) return;
      load().then(
        (found) => {
          Known = found;
          setFailed(false);
        },
        () => setFailed(true),
      );
    }, []);
    if (Known) return <Known {...props} />;
    return hasFailed ? <Fault text="This part could not be fetched. Load the page again." /> : <Skeleton />;
  };
}

export const Tabs = ({ label, tabs, current }: { label: string; tabs: [string, string][]; current: number }) => (
  <nav class="tabs" aria-label={label}>
    {tabs.map(([name, to], at) => (
      <a key={name} href={to} aria-current={at === current ? "page" : undefined}>
        {name}
      </a>
    ))}
  </nav>
);

/** `older` is the value of the query's `by` for the next page. */
export function Pager({ older, by = "before" }: { older: string | number | null | undefined; by?: string }) {
  const isPaged = Boolean(address.get().query[by]);
  if (!older && !isPaged) return null;
  return (
    <div class="buttons pager">
      {isPaged && (
        <a class="button" href={here({ [by]: null })}>
          Newest
        </a>
      )}
      {older && (
        <a class="button" href={here({ [by]: older })}>
          Older
        </a>
      )}
    </div>
  );
}

export function ProjectPicker({ projects, project, any }: { projects: string[]; project?: string; any?: boolean }) {
  const isShared = (root: string) => projects.filter((other) => nameOf(other) === nameOf(root)).length > 1;
  return (
    <select
      aria-label="Project"
      value={project ?? ""}
      onChange={({ currentTarget }) => go(here({ project: currentTarget.value, before: null, skip: null }))}
    >
      {any && <option value="">All projects</option>}
      {projects.map((root) => (
        <option key={root} value={root}>
          {isShared(root) ? root : nameOf(root)}
        </option>
      ))}
    </select>
  );
}

export type Tone = "good" | "bad" | "warn" | "busy" | "plain" | "person";

/** With `of` a cap, the bar warns as it fills. */
export const Meter = ({ value, of, tone }: { value: number; of: number; tone?: Tone }) => (
  <span class={`meter ${tone ?? (value >= of ? "bad" : value >= 0.8 * of ? "warn" : "busy")}`} aria-hidden="true">
    <i style={{ width: `${Math.min(100, (100 * value) / (of || 1))}%` }} />
  </span>
);

/** Colour never stands alone: each state has its own shape and word. */
const STATES = {
  running: ["busy", "spin", "Running"],
  sleeping: ["busy", "clock", "Sleeping"],
  queued: ["plain", "clock", "Queued"],
  scheduled: ["plain", "clock", "Scheduled"],
  listening: ["plain", "hub", "Listening"],
  idle: ["good", "hub", "Idle"],
  working: ["busy", "hub", "Working"],
  draining: ["warn", "clock", "Draining"],
  lost: ["bad", "failed", "Lost"],
  leading: ["good", "hub", "Leads"],
  standing_by: ["plain", "clock", "Stands by"],
  taken: ["busy", "hub", "Taken"],
  ignored: ["plain", "done", "Not taken"],
  verified: ["good", "proven", "Verified"],
  landed: ["good", "proven", "Landed"],
  unverified: ["plain", "done", "Done, unverified"],
  done: ["plain", "proven", "Done"],
  nothing: ["plain", "done", "Nothing to do"],
  aside: ["plain", "done", "Set aside"],
  open: ["plain", "open", "To do"],
  needs_review: ["warn", "alert", "Needs review"],
  unlanded: ["warn", "alert", "Not landed"],
  undone: ["warn", "stopped", "Undone"],
  blocked: ["warn", "alert", "Blocked"],
  waiting: ["warn", "clock", "Waiting"],
  interrupted: ["warn", "stopped", "Interrupted"],
  paused: ["warn", "stopped", "Paused"],
  stopped: ["plain", "stopped", "Stopped"],
  cancelled: ["plain", "stopped", "Cancelled"],
  failed: ["bad", "failed", "Failed"],
} satisfies Record<string, [Tone, IconName, string]>;

export type State = keyof typeof STATES;

export const lookOf = (state: State) => ({ tone: STATES[state][0], icon: STATES[state][1], word: STATES[state][2] });

export function Status({ state }: { state: State }) {
  const { tone, icon, word } = lookOf(state);
  return (
    <span class={`status ${tone}`}>
      <Icon name={icon} />
      {word}
    </span>
  );
}

/** Text as it was printed. It scrolls, so it takes the keyboard's focus. */
export const Printed = ({ text }: { text: string }) => (
  // biome-ignore lint/a11y/noNoninteractiveTabindex: see above
  <pre tabIndex={0}>{text}</pre>
);

export const Scroller = ({ label, children }: Parent & { label: string }) => (
  // biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll it
  <section class="scroller" tabIndex={0} aria-label={label}>
    {children}
  </section>
);
