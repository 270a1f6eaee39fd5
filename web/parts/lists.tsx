/** Rows of runs, notes and cards. */
import type { ComponentChildren } from "preact";
import type { RunLine } from "#server/api/views/lines.js";
import type { Note } from "#server/api/views/notes.js";
import { link } from "../address.js";
import { act, type View } from "../server.js";
import { cost, kindWords, nameOf, plural } from "../words.js";
import { tell, useForm } from "./actions.js";
import { Facts, Fault, lookOf, Printed, Said, type State, Time } from "./basics.js";
import { Icon, type IconName } from "./icon.js";

type RowProps = {
  state: State;
  title: string;
  to?: string | null;
  facts: ComponentChildren[];
  end?: ComponentChildren;
  /** A sentence of the server's. */
  detail?: string | null;
  children?: ComponentChildren;
};

/** The whole row follows its title's link. */
export function Row({ state, title, to, facts, end, detail, children }: RowProps) {
  const { tone, icon, word } = lookOf(state);
  return (
    <li class="row">
      <span class={`mark ${tone}`}>
        <Icon name={icon} />
      </span>
      <div class="row-main">
        {to ? (
          <a class="row-title" href={to} dir="auto">
            {title}
          </a>
        ) : (
          <span class="row-title">{title}</span>
        )}
        {children}
        {detail && (
          <p class="row-text">
            <Said text={detail} />
          </p>
        )}
        <Facts
          of={[
            <b key="state" class={tone}>
              {word}
            </b>,
            ...facts,
          ]}
        />
      </div>
      {end && <div class="row-end">{end}</div>}
    </li>
  );
}

export const Lines = ({ insertions, deletions }: { insertions: number; deletions: number }) => (
  <span class="lines">
    <span class="good">+{insertions}</span> <span class="bad">−{deletions}</span>
  </span>
);

export const Spent = ({ usd, at }: { usd: number | null; at: number | string }) => (
  <>
    {usd !== null && <b>{cost(usd)}</b>}
    <Time at={at} />
  </>
);

export const RunRows = ({ runs }: { runs: RunLine[] }) => (
  <ul class="panel rows">
    {runs.map(({ id, state, goal, project, kind, iterations, changes, costUsd, updatedAt, detail, isUnmerged }) => (
      <Row
        key={id}
        state={state}
        title={goal || id}
        to={link(`runs/${id}`)}
        facts={[
          nameOf(project),
          kindWords(kind),
          isUnmerged && <b class="warn">not merged</b>,
          plural(iterations, "round"),
          changes && changes.insertions + changes.deletions > 0 && <Lines {...changes} />,
        ]}
        end={<Spent usd={costUsd} at={updatedAt} />}
        detail={detail}
      />
    ))}
  </ul>
);

const MARKS: Record<Note["tone"], IconName> = {
  good: "tick",
  bad: "cross",
  warn: "back",
  plain: "dot",
  person: "person",
};

/** With `isFull`, each comes with its detail. */
export const Notes = ({ notes, isFull }: { notes: Note[]; isFull?: boolean }) =>
  notes.length === 0 ? null : (
    <ul class="notes">
      {notes.map(({ tone, text, detail, isQuote }, at) => (
        <li key={at}>
          <span class={tone}>
            <Icon name={MARKS[tone]} />
          </span>
          <div>
            <Said text={text} />
            {detail && isQuote ? <blockquote>{detail}</blockquote> : detail && isFull && <Printed text={detail} />}
          </div>
        </li>
      ))}
    </ul>
  );

type Waiting = Pick<View<"home">, "cards" | "cardCount">;

export const Cards = ({ cards, cardCount }: Waiting) => (
  <>
    {cards.map((card) => (
      <Card key={card.id} {...card} />
    ))}
    {cardCount > cards.length && <p class="soft">{cardCount - cards.length} more come once these are settled.</p>}
  </>
);

function Card({
  id,
  kind,
  title,
  text,
  options,
  recommend,
  rule,
  runId,
  goal,
  createdAt,
  ...terms
}: Waiting["cards"][0]) {
  const { form, fault } = useForm(async ({ option, text, dismiss }) => {
    if (dismiss) return act("dismiss", { card: id }).then(() => "Dismissed.");
    const result = await act("answer", { card: id, option, text }).catch((error: Error) => {
      // If the answer was kept and only its run cannot go on, the card goes, and its fault with it.
      tell(error.message);
      throw error;
    });
    if ("changed" in result && !result.changed) return "That card had been settled already.";
    if (kind === "notice") return "Noted.";
    return "hubRunning" in result && !result.hubRunning
      ? "Answered. It goes on at the next `autoloop up`."
      : "Answered.";
  });
  const fallback = terms.default === null ? "it lapses" : `“${options[terms.default]}” is taken`;
  return (
    <form class="card" aria-label={title} {...form}>
      <Facts
        of={[
          <b key="kind" class="warn">
            {kind === "ask" ? "Question" : "Notice"}
          </b>,
          runId ? <a href={link(`runs/${runId}`)}>{goal || runId}</a> : rule,
          !rule && terms.project && nameOf(terms.project),
          <Time key="time" at={createdAt} />,
          terms.hasRunEnded && "its run has stopped",
          terms.deadline && (
            <>
              {fallback} <Time at={terms.deadline} />
            </>
          ),
        ]}
      />
      <h3 dir="auto">{title}</h3>
      {text && text !== title && <p dir="auto">{text}</p>}
      <div class="answers">
        {kind === "notice" && <button type="submit">Got it</button>}
        {kind === "ask" &&
          options.map((option, at) => (
            <button key={at} type="submit" name="option" value={at + 1} dir="auto">
              {option}
              {at === recommend && <small> Recommended</small>}
            </button>
          ))}
        {kind === "ask" && (
          <span class="in-words">
            {/* Not an input, in which Enter would press the first option. */}
            <textarea
              name="text"
              rows={1}
              aria-label="Your answer"
              placeholder={options.length > 0 ? "Or answer in words" : "Your answer"}
            />
            <button type="submit">Send</button>
          </span>
        )}
        {terms.hasRunEnded && (
          <button type="submit" class="quiet" name="dismiss" value="yes">
            Dismiss
          </button>
        )}
      </div>
      <Fault text={fault} />
    </form>
  );
}
