/** The repository that a run's checkpoints are in, which outlasts its worktree. */
import { existsSync } from "node:fs";
import type { RunSpec } from "../../core/spec.js";
import { badInput } from "../../host/errors.js";
import { machineOf } from "../../journal/machine.js";
import { Remote } from "../../workspace/remote.js";
import { findCheckout, openRepository, type Repository } from "../../workspace/repository.js";
import type { Place } from "../drive/options.js";

type Where = Pick<Place, "home" | "env"> & { dir?: string };

export const isElsewhere = ({ site }: RunSpec, home: string) => site !== undefined && site.machine !== machineOf(home);

function notHere({ site, checkout }: RunSpec) {
  const message = `That run's files are in ${checkout}, on the machine ${site?.machine}.`;
  const next =
    site?.project &&
    `, or, if it has not finished, move it to a clone of ${site.project} here with \`autoloop resume\``;
  return badInput("run_elsewhere", message, `Run this command there${next || ""}.`);
}

/** For what changes files. */
export async function checkoutOf(spec: RunSpec, { home, env }: Where): Promise<Repository> {
  if (isElsewhere(spec, home)) throw notHere(spec);
  return openRepository(spec.checkout, home, env);
}

/** This machine's clone of the project of a run that is on another, with what that run has pushed. */
export async function cloneFor(runId: string, spec: RunSpec, { dir, env }: Where) {
  const { project, origin } = spec.site ?? {};
  for (const folder of project ? [dir, origin] : []) {
    const repository = folder && existsSync(folder) && (await findCheckout(folder, env));
    const remote = repository && (await Remote.of(repository));
    if (!repository || !remote || remote.project !== project) continue;
    await remote.fetch(runId);
    return { repository, remote };
  }
  throw notHere(spec);
}

/** For what only reads checkpoints. A plan pushes none of its own checkout, and its items' only until it has finished. */
export async function checkpointsOf(runId: string, spec: RunSpec, where: Where, trees: string[]) {
  if (!isElsewhere(spec, where.home)) return checkoutOf(spec, where);
  const { repository } = await cloneFor(runId, spec, where);
  for (const tree of trees) if (!(await repository.git.resolve(`${tree}^{tree}`))) throw notHere(spec);
  return repository;
}
