/** Driving a run in a process of its own, which outlives its caller. */
import { badInput } from "../../host/errors.js";
import type { Settled } from "../hub/cards.js";
import type { Answer } from "./answer.js";
import {
  type MergeOptions,
  type PlanOptions,
  type PresetOptions,
  personsPlace,
  type ResumeOptions,
  type RunOptions,
  type WatchOptions,
} from "./options.js";
import { callElsewhere } from "./other-process.js";

type Unwatched<Options> = Omit<Options, keyof WatchOptions>;

/** `signal` gives up on a run that is not on record yet. Afterwards, only `stop` ends it. */
export type DetachOptions = Omit<WatchOptions, "onEvent">;

export type StartRequest =
  | { kind: "goal"; goal: string; options?: Unwatched<RunOptions> }
  | { kind: "preset"; preset: string; goal?: string | null; options?: Unwatched<PresetOptions> }
  | { kind: "chain"; chain: string | string[]; goal?: string | null; options?: Unwatched<PresetOptions> }
  | { kind: "plan"; file?: string; options?: Unwatched<PlanOptions> };

/** `warnings` are those that came before the run was on record. */
export type Detached = { runId: string; warnings: string[] };

/** An operation, and its arguments but for the options. */
export type Drive = [
  name: "run" | "runPreset" | "runChain" | "plan" | "resume" | "answer" | "mergeWorktree",
  ...unknown[],
];

async function detach(command: string, drive: Drive, options: DetachOptions): Promise<Detached> {
  // Asked here, as the new process does not descend from an agent for long.
  const { dir: cwd, env } = personsPlace(options, command);
  return (await callElsewhere("driveAlone", [drive, { ...options, cwd, env, signal: options.signal }])) as Detached;
}

function driveOf(request: StartRequest): Drive {
  switch (request.kind) {
    case "goal":
      return ["run", request.goal];
    case "preset":
      return ["runPreset", request.preset, request.goal ?? null];
    case "chain":
      return ["runChain", request.chain, request.goal ?? null];
    case "plan":
      return ["plan", request.file];
  }
  throw badInput("bad_usage", "That is no kind of run.", "Give `kind` as goal, preset, chain or plan.");
}

/** Resolves once the run is on record. Bad input rejects, as it does in the foreground. */
export const startDetached = async (request: StartRequest, place: DetachOptions = {}): Promise<Detached> =>
  detach(request.kind === "plan" ? "plan" : "run", driveOf(request), { ...request.options, ...place });

/** As `resume`, but resolves once the run is moving again. */
export const resumeDetached = (
  runId?: string,
  options: Unwatched<ResumeOptions> & DetachOptions = {},
): Promise<Detached> => detach("resume", ["resume", runId], options);

/** As `mergeWorktree`, but resolves once the merge is under way. */
export const mergeDetached = (
  runId: string,
  options: Unwatched<MergeOptions> & DetachOptions = {},
): Promise<Detached> => detach("worktree merge", ["mergeWorktree", runId], options);

/** As `answer`, but resolves once the answer is on record and the run, if that was its last question, is moving again. */
export async function answerDetached(
  cardId: number,
  reply: Answer,
  options: DetachOptions = {},
): Promise<Detached | Settled> {
  const { answerHubCard } = await import("../hub/cards.js");
  return (await answerHubCard(cardId, reply, options)) ?? detach("answer", ["answer", cardId, reply], options);
}
