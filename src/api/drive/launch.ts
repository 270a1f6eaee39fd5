/** From what was asked for to a run, or to a look at the run that it would be. */
import type { RunSpec } from "../../core/spec.js";
import type { Where } from "../../workflows/preset/find.js";
import { flagOf, readSettings, type Settings } from "../../workflows/values.js";
import { openRepository, refuseIfHuge } from "../../workspace/repository.js";
import { whereOf } from "../presets/where.js";
import type { RunSummary } from "../runs/summary.js";
import { warnerOf } from "./listener.js";
import { personsPlace, placeOf, type RunOptions } from "./options.js";
import { startRun, warnOfUncommitted } from "./start.js";

export type Request = Where & { asked: Settings; warn(message: string): void };

/** `spec` is as it would run in the user's checkout. */
export type Frozen = { spec: RunSpec; settings: Settings };

export type Freeze = (request: Request) => Frozen;

/** The steps of a chain share files, and so would repeat what is wrong with them. */
function askedIn(options: RunOptions): Omit<Request, keyof Where> {
  const said = new Set<string>();
  const warn = (message: string) => {
    if (!said.has(message)) warnerOf(options)(message);
    said.add(message);
  };
  return { asked: readSettings(options, flagOf), warn };
}

export async function launch(options: RunOptions, freeze: Freeze): Promise<RunSummary> {
  const place = personsPlace(options, "run");
  const { dir, env, home } = place;
  const request = askedIn(options);
  const main = await openRepository(dir, home, env);
  const { spec, settings } = freeze({ ...request, dir, root: main.root, env });
  await refuseIfHuge(main);
  const complete = async (placed: RunSpec) => {
    if (placed.worktree) await warnOfUncommitted(main, options);
    return placed;
  };
  return startRun({ place, main, settings, options, spec, complete });
}

/** What a dry run freezes. Nothing is made or started. */
export async function dryRequest({ cwd = ".", ...options }: RunOptions): Promise<Request> {
  return { ...askedIn(options), ...(await whereOf(placeOf({ cwd, env: options.env }))) };
}
