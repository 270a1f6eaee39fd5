/** Reading the last message of a job's agent: its first line, and its receipt. */

import * as v from "valibot";
import { oneLine } from "../../core/format.js";
import { type Handover, NO_RECEIPT, type Receipt } from "../../core/job.js";
import { jsonObject } from "../../core/json.js";
import type { Question } from "../../core/round.js";
import { issueWords } from "../../host/issues.js";
import { longDuration } from "../../workflows/values.js";
import { IncomingEvent } from "./note-schemas.js";

/** What a block may be a mere copy of. */
export type Echoes = { prompt: string; eventTexts: string[] };

export const EXAMPLE_TITLE = "THE QUESTION";
const SUMMARY_CHARS = 500;
const LEAD_CHARS = 24;
const MOST_FAULTS = 10;

const upTo = (most: number) =>
  v.pipe(
    v.string("must be text"),
    v.check(
      (text) => text.length <= most || [...text].length <= most,
      ({ input }) => `has ${[...input].length} characters, and the most is ${most}`,
    ),
  );
const words = (most: number) => v.pipe(upTo(most), v.regex(/\S/, "is blank"));
const maybe = <T extends v.GenericSchema>(item: T) => v.nullish(item, null);
const item = <T extends v.ObjectEntries>(entries: T) =>
  v.strictObject(entries, ({ expected, received }) =>
    expected === "never" ? "is not a known key" : received === "undefined" ? "is missing" : "must be an object",
  );
const list = <T extends v.GenericSchema>(most: number, each: T) =>
  v.optional(v.pipe(v.array(each, "must be a list"), v.maxLength(most, `has more than ${most} items`)), []);
const whole = (least: number) => {
  const message = `must be a whole number from ${least}`;
  return v.pipe(v.number(message), v.safeInteger(message), v.minValue(least, message));
};

const TIME = "must be a real time such as 2027-01-31T09:00:00Z";
const isTime = (text: string) =>
  /^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d+)?(?:Z|[+-]\d\d:\d\d)$/.test(text) &&
  Number.isFinite(Date.parse(text)) &&
  new Date(`${text.slice(0, 19)}Z`).toISOString().startsWith(text.slice(0, 19));
const time = v.pipe(v.string(TIME), v.check(isTime, TIME), v.transform(Date.parse));
const LENGTH = 'a length of time such as "2h"';
const length = v.message(
  v.pipe(v.string(), v.regex(/[a-z]$/i), v.transform<string, string | number>(String), longDuration),
  `must be ${LENGTH}`,
);
const fromNow = v.pipe(
  length,
  v.transform((ms) => Date.now() + ms),
);

const [title, body, key] = [words(200), upTo(4_000), words(100)];
const OPTIONS = "must be a list of 2 to 5 texts";
const TERMS = {
  ...{ recommend: maybe(whole(0)), default: maybe(whole(0)), remind: maybe(length) },
  deadline: maybe(v.message(v.union([time, fromNow]), `${TIME}, or ${LENGTH}`)),
};

type Written = v.InferOutput<v.ObjectSchema<typeof TERMS, undefined>> & { options: string[] };

const withTerms = <T extends Written>(ask: v.GenericSchema<unknown, T>) =>
  v.pipe(
    ask,
    v.check(
      (ask) => Math.max(ask.recommend ?? -1, ask.default ?? -1) < ask.options.length,
      "recommend and default count from 0, and must name an option",
    ),
    v.check((ask) => ask.default === null || ask.deadline !== null, "a default needs a deadline"),
    v.transform(({ remind, ...ask }) => ({ ...ask, remindMs: remind })),
  );

/** A run's question, which under a rule has a hub to keep its terms. */
export const askInWork = (question: { [Key in keyof Question]: v.GenericSchema<unknown, Question[Key]> }) =>
  withTerms(v.object({ ...question, ...TERMS }));

const Ask = withTerms(
  item({
    ...{ title, text: body, about: v.nullish(body, ""), key: maybe(key) },
    options: v.pipe(v.array(title, OPTIONS), v.minLength(2, OPTIONS), v.maxLength(5, OPTIONS)),
    ...TERMS,
  }),
);
const flag = v.nullish(v.boolean("must be true or false"), false);
const Later = v.pipe(
  item({ key, at: maybe(time), about: maybe(body), cancel: flag }),
  v.check(
    ({ at, about, cancel }) => (cancel ? at === null : at !== null && about !== null),
    'needs either at and about, or "cancel": true and no at',
  ),
  v.transform(({ key, at, about }) => ({ key, at, about: about ?? "" })),
);

/** The parts that go to the hub from any run of a rule's. */
export const FOR_THE_HUB = {
  notice: list(10, item({ title, text: body, key: maybe(key), fyi: flag })),
  resolve: list(50, item({ card: whole(1), reason: upTo(1_000) })),
  events: list(100, IncomingEvent),
};

export const StatedOutcome = maybe(v.picklist(["done", "nothing", "failed"], "must be done, nothing or failed"));

const Block = item({
  ...{ ask: list(5, Ask), later: list(10, Later), ...FOR_THE_HUB },
  outcome: StatedOutcome,
});

type Fenced = { label: string; body: string; isClosed: boolean; from: number; to: number };

const isReceipt = ({ label }: Fenced) => label !== "json";

function fencedIn(lines: string[]): Fenced[] {
  const blocks: Fenced[] = [];
  let open: Fenced | null = null;
  for (const [at, line] of lines.entries()) {
    const label = /^\s*```((?:agent-)?autoloop|json)\s*$/.exec(line)?.[1];
    if (label) {
      open = { label, body: "", isClosed: false, from: at, to: at };
      blocks.push(open);
    } else if (open) {
      open.to = at;
      open.isClosed = line.trim() === "```";
      if (open.isClosed) open = null;
      else open.body += `${line}\n`;
    }
  }
  return blocks;
}

const squashed = (text: string) => text.replace(/\s+/g, "");

/** The last block that is the agent's own, of a receipt's fence or else of `json`. */
function ownBlock(lines: string[], blocks: Fenced[], { prompt, eventTexts }: Echoes): Fenced | undefined {
  const [told, texts] = [squashed(prompt), eventTexts.map(squashed)];
  const isOwn = ({ body, isClosed, from, to }: Fenced) => {
    const copy = squashed(isClosed ? body : lines.slice(from, from + 2).join(""));
    if (body.includes(`"${EXAMPLE_TITLE}"`) || (copy.length > 2 && texts.some((text) => text.includes(copy))))
      return false;
    // A rule may dictate its receipt, so a copy of the prompt is known by the words that lead up to the block.
    const lead = squashed(lines.slice(Math.max(0, from - 3), from).findLast((line) => line.trim()) ?? "").slice(
      -LEAD_CHARS,
    );
    return lead === "" || !told.includes(lead + squashed(lines.slice(from, to + 1).join("")));
  };
  return blocks.filter(isReceipt).findLast(isOwn) ?? blocks.findLast(isOwn);
}

/** The text of the last receipt that is no echo, wherever it stands. */
export function lastReceipt(message: string, echoes: Echoes): string | null {
  const lines = message.split(/\r?\n/);
  const block = ownBlock(lines, fencedIn(lines), echoes);
  return block && isReceipt(block) ? block.body : null;
}

type Read = Omit<Handover, "repairs"> & { prose: string; hasBlock: boolean };

export function readLastMessage(message: string, echoes: Echoes): Read {
  const lines = message.split(/\r?\n/);
  const blocks = fencedIn(lines);
  const block = ownBlock(lines, blocks, echoes);
  const kept = [...lines];
  for (const { from, to } of blocks.filter(isReceipt)) kept.fill("", from, to + 1);
  const prose = kept.join("\n").trim();
  const read = { ...firstLine(prose), prose, hasBlock: Boolean(block && isReceipt(block)), receipt: NO_RECEIPT };
  const parsed = block ? parse(block) : [];
  if (Array.isArray(parsed)) return { ...read, faults: parsed };
  const { outcome, ...receipt } = parsed;
  const isOverruled = outcome !== null && outcome !== read.outcome;
  return { ...read, ...(isOverruled && { outcome, text: summaryOf(prose) }), receipt, faults: [] };
}

/** A list is what is wrong with it. */
function parse(block: Fenced): (Receipt & { outcome: Handover["outcome"] | null }) | string[] {
  if (!isReceipt(block)) {
    const keys = Object.keys(jsonObject(block.body) ?? {});
    const isMeant = keys.length > 0 && keys.every((name) => Object.hasOwn(NO_RECEIPT, name));
    return isMeant ? ["its fence is labelled json, and must be labelled agent-autoloop"] : [];
  }
  if (!block.isClosed) return ["its fence is never closed by a line of three backticks"];
  const parsed = v.safeParse(
    v.pipe(
      v.string(),
      v.parseJson(undefined, ({ received }) => `it is not JSON (${received})`),
      v.check((value) => !Array.isArray(value), "must be an object"),
      Block,
    ),
    block.body,
  );
  if (parsed.success) return parsed.output;
  return parsed.issues.slice(0, MOST_FAULTS).map((issue) => oneLine(issueWords(issue), 300));
}

function summaryOf(prose: string): string {
  const [line = ""] = prose.split("\n", 1);
  return oneLine(line.replace(/^[#>*\s]+/, "").replaceAll("**", ""), SUMMARY_CHARS);
}

function firstLine(prose: string): Pick<Handover, "outcome" | "text"> {
  const line = summaryOf(prose);
  const [prefix = "", failed, nothing] = /^(?:(FAILED|没跑成)|(NOTHING|没事可做))[\s:：]*/.exec(line) ?? [];
  return { outcome: failed ? "failed" : nothing ? "nothing" : "done", text: line.slice(prefix.length) };
}
