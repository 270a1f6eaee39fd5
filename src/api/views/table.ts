/** Everything that the dashboard shows and does, with what each is asked. The app in web/ takes its types from here. */
import * as v from "valibot";
import { badInput } from "../../host/errors.js";
import { answerDetached, mergeDetached, resumeDetached, startDetached } from "../drive/detached.js";
import { liftHolds } from "../drive/holds.js";
import { rewind } from "../drive/rewind.js";
import { guide, stop } from "../drive/steer.js";
import { resolve } from "../hub/cards.js";
import { pauseRule, resumeRule, runRule, stopRound } from "../hub/controls.js";
import { removeMemory } from "../notes/memory.js";
import { home } from "./home.js";
import { cards, events, fleet, hub, job, rules } from "./hub.js";
import { type Desk, hasOwnProject, runs } from "./lines.js";
import { choices, memory, stats } from "./project.js";
import { changes, round } from "./rounds.js";
import { run } from "./run.js";

/** `Input` is there for its type. */
export type Operation<Input = never, Output = unknown> = {
  (desk: Desk, given: unknown): Promise<Output>;
  input?: Input;
};

function taking<const Entries extends v.ObjectEntries, Output>(
  entries: Entries,
  work: (desk: Desk, input: v.InferOutput<v.StrictObjectSchema<Entries, undefined>>) => Promise<Output>,
): Operation<v.InferInput<v.StrictObjectSchema<Entries, undefined>>, Output> {
  return async (desk, given) => {
    const { success, output, issues } = v.safeParse(v.strictObject(entries), given);
    if (success) return work(desk, output);
    const next = `The fields are: ${Object.keys(entries).join(", ")}.`;
    throw badInput(
      "bad_value",
      `"${v.getDotPath(issues[0]) ?? "The request"}" cannot be used: ${issues[0].message}.`,
      next,
    );
  };
}

const text = v.string();
/** In a URL, it comes as text. */
const whole = v.pipe(v.union([v.number(), text]), v.transform(Number), v.safeInteger(), v.minValue(0));
const [maybeText, maybeWhole] = [v.optional(text), v.optional(whole)];
const outcome = v.optional(v.picklist(["verified", "unverified", "needs_review", "stopped", "waiting", "failed"]));

export const VIEWS = {
  home: taking({ midnight: maybeWhole }, home),
  runs: taking({ project: maybeText, outcome, before: maybeText }, runs),
  run: taking({ id: text, before: maybeWhole }, run),
  round: taking({ id: text, call: whole }, round),
  changes: taking({ id: text, call: maybeWhole }, changes),
  hub: taking({}, hub),
  fleet: taking({}, fleet),
  rules: taking({ before: maybeWhole }, rules),
  events: taking({ before: maybeWhole }, events),
  cards: taking({ before: maybeWhole }, cards),
  job: taking({ number: whole }, job),
  memory: taking({ project: maybeText, search: maybeText, skip: maybeWhole }, memory),
  stats: taking({ project: maybeText }, stats),
  choices: taking({ project: maybeText }, choices),
};

const placeOf = ({ dir, env }: Desk, cwd = dir) => ({ cwd, env });

/** The operations check these values, as they do a flag's. */
const LIMITS = { maxIterations: maybeText, maxCost: maybeText, maxRuntime: maybeText };
const START = {
  ...{ kind: v.picklist(["goal", "preset", "chain", "plan"]), name: maybeText, goal: maybeText, project: maybeText },
  ...{ agent: maybeText, model: maybeText, check: maybeText, worktree: v.optional(v.boolean()), ...LIMITS },
};

const inNumbers = <Given extends { maxIterations?: string; maxCost?: string }>(given: Given) => ({
  ...given,
  maxIterations: given.maxIterations === undefined ? undefined : Number(given.maxIterations),
  maxCost: given.maxCost === undefined ? undefined : Number(given.maxCost),
});

export const ACTIONS = {
  start: taking(START, (desk, { kind, name = "", goal, project, ...given }) => {
    if (!project && !hasOwnProject(desk))
      throw badInput("no_folder", "No project folder is given.", "Say where the agent should work.");
    const options = inNumbers(given);
    const requests = {
      goal: { kind: "goal", goal: goal ?? "", options },
      preset: { kind: "preset", preset: name, goal, options },
      chain: { kind: "chain", chain: name, goal, options },
      plan: { kind: "plan", file: name || undefined, options },
    } as const;
    return startDetached(requests[kind], placeOf(desk, project?.trim()));
  }),
  stop: taking({ id: text }, (desk, { id }) => stop(id, placeOf(desk))),
  resume: taking({ id: text, ...LIMITS }, (desk, { id, ...limits }) =>
    resumeDetached(id, { ...inNumbers(limits), ...placeOf(desk) }),
  ),
  guide: taking({ id: text, text }, (desk, { id, text }) => guide(text, { ...placeOf(desk), runId: id })),
  /** `to` is a checkpoint, "undo", or "start". */
  rewind: taking({ id: text, to: text }, (desk, { id, to }) => rewind(id, to === "start" ? 0 : to, placeOf(desk))),
  merge: taking({ id: text }, (desk, { id }) => mergeDetached(id, placeOf(desk))),
  /** `option` counts from 1. */
  answer: taking({ card: whole, option: maybeWhole, text: maybeText }, (desk, { card, ...reply }) =>
    answerDetached(card, reply, placeOf(desk)),
  ),
  dismiss: taking({ card: whole }, (desk, { card }) => resolve(card, "Dismissed on the dashboard.", placeOf(desk))),
  liftHold: taking({ agent: text }, (desk, { agent }) => liftHolds(agent, placeOf(desk))),
  pauseRule: taking({ name: text }, (desk, { name }) => pauseRule(name, placeOf(desk))),
  resumeRule: taking({ name: text }, (desk, { name }) => resumeRule(name, placeOf(desk))),
  runRule: taking({ name: text }, (desk, { name }) => runRule(name, placeOf(desk))),
  cancelJob: taking({ number: whole }, (desk, { number }) => stopRound(number, placeOf(desk))),
  forget: taking({ project: text, id: text }, (desk, { project, id }) => removeMemory(id, placeOf(desk, project))),
};
