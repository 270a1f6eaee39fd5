/** Whether runs can work here. */

import { accessSync, constants, existsSync } from "node:fs";
import { resolveAgent } from "../../agents/resolve.js";
import { sandboxWords } from "../../agents/sandbox.js";
import { surveyAgents } from "../../agents/survey.js";
import { dollars, duration, listSome, plural } from "../../core/format.js";
import { topRunOf } from "../../core/graph-state.js";
import { DEFAULT_LIMITS } from "../../core/limits.js";
import { databaseUrl } from "../../host/database-url.js";
import { explained } from "../../host/errors.js";
import { privateDir } from "../../host/home.js";
import { addedPaths } from "../../host/sandbox/places.js";
import { findSandbox, trySandbox } from "../../host/sandbox/system.js";
import { rulesPath } from "../../hub/config.js";
import { isHubRunning } from "../../hub/presence.js";
import { withJournal } from "../../journal/journal.js";
import { withLife } from "../../journal/lease.js";
import { FORMAT_VERSION } from "../../journal/migrations.js";
import { readConfig } from "../../workflows/config.js";
import { withLimits } from "../../workflows/goal.js";
import { inspectPreset } from "../../workflows/preset/inspect.js";
import { located } from "../../workflows/preset/toml.js";
import type { Settings } from "../../workflows/values.js";
import { detectCheck } from "../../workspace/checks/detect.js";
import { Git } from "../../workspace/git.js";
import { findCheckout } from "../../workspace/repository.js";
import { type Place, type PlaceOptions, placeOf } from "../drive/options.js";
import { membersOf } from "../fleet/members.js";
import { projectPresets } from "../presets/topology.js";
import { unfinishedIn } from "../runs/health.js";
import { withCheckout } from "../runs/scope.js";
import { hasHadWorktrees, worktrees } from "./worktrees.js";

export type Finding = { status: "ok" | "warn" | "fail"; detail: string };

export type Diagnosis = { projectDir: string; checks: ({ name: string } & Finding)[] };

type Patient = Place & { root: string; git: Git; isGit: boolean; settings: Settings; sandboxTried: Promise<unknown> };

const OLDEST_GIT = [2, 38] as const;

const ok = (detail: string): Finding => ({ status: "ok", detail });
const warn = (detail: string): Finding => ({ status: "warn", detail });

/** What a check throws is its failure. */
const CHECKS: Record<string, (patient: Patient) => Finding | Finding[] | Promise<Finding | Finding[]>> = {
  node: () => ok(process.version),

  async git({ git, isGit }) {
    const said = await git.text(["--version"]);
    const [major = 0, minor = 0] = said.match(/\d+/g)?.map(Number) ?? [];
    if ((major - OLDEST_GIT[0] || minor - OLDEST_GIT[1]) < 0)
      return { status: "fail", detail: `${said} is too old. Install ${OLDEST_GIT.join(".")} or newer.` };
    return isGit ? ok(said) : warn("This is not a git repository. Loops run, but plans and worktrees need one.");
  },

  async backend({ settings, dir, env, sandboxTried }) {
    await sandboxTried;
    const agent = resolveAgent(settings, dir, env);
    return ok(`${agent.command} (billing: ${agent.billing.detail}), ${sandboxWords(agent)}`);
  },

  /** A login may be where it cannot be seen, and nobody needs every agent, so nothing here is a warning. */
  agents({ dir, env }) {
    const all = surveyAgents(env, dir);
    const missing = all.flatMap(({ name, state }) => (state === "missing" ? name : []));
    return [
      ...all.flatMap(({ name, state, detail, fix }) =>
        state === "missing"
          ? []
          : ok(state === "usable" ? `${name} is usable (${detail}).` : `${name}: ${detail}. ${fix}`),
      ),
      ...(missing.length > 0 ? [ok(`Not installed: ${missing.join(", ")}.`)] : []),
    ];
  },

  async sandbox({ env, sandboxTried }) {
    await sandboxTried;
    const [found, added] = [findSandbox(env), addedPaths(env)];
    if (found.system)
      return ok(`${found.system.kind} works.${added.length > 0 ? ` You have made writable: ${listSome(added)}.` : ""}`);
    const lack = `None, as ${found.lack}. Checks, and agents with no sandbox of their own, have all your rights.`;
    // A run's header says so to whoever starts it, and nobody is there when a rule starts one.
    return (existsSync(rulesPath(env)) ? warn : ok)(`${lack} ${found.next}`);
  },

  "runtime limits"({ settings }) {
    const { maxIterations, maxCostUsd, maxRuntimeMs, roundTimeoutMs } = withLimits(DEFAULT_LIMITS, settings);
    const [round, whole] = [duration(roundTimeoutMs), duration(maxRuntimeMs)];
    if (settings.roundTimeout && roundTimeoutMs > maxRuntimeMs)
      return warn(`A round may take ${round}, but the whole run only ${whole}. Lower the one or raise the other.`);
    return ok(
      `A goal gets ${plural(maxIterations, "round")} of ${round}, ${whole} in all, and ${dollars(maxCostUsd ?? 0)} if metered.`,
    );
  },

  "completion-contract"({ settings, dir, root, env }) {
    const check = settings.check?.join(" && ") || detectCheck(dir, root, env);
    if (check) return ok(`A claim is checked with \`${check}\`.`);
    return warn(
      "No check is set or detected, so no run can end verified. Pass --check, or set acceptance.verify_cmds.",
    );
  },

  state({ home }) {
    accessSync(privateDir(home), constants.W_OK);
    return ok(`${home} is writable.`);
  },

  registry: ({ home, env }) =>
    withJournal({ home, env }, async ({ server }) =>
      ok(`The journal${server ? ` on ${server.label}` : ""} opens, and has format ${FORMAT_VERSION}.`),
    ),

  runs: ({ dir, env }) =>
    withCheckout({ cwd: dir, env }, async (journal, root) => {
      const runs = await unfinishedIn(journal, root);
      const dead = runs.flatMap(({ state, run_id }) => (state === "interrupted" ? run_id : []));
      if (dead.length === 0) return ok(`${plural(runs.length, "run")} moving or parked.`);
      return warn(
        `The engine of ${listSome(dead)} died. \`autoloop resume RUN\` goes on; \`autoloop runs clean --reconcile\` gives up.`,
      );
    }),

  waves: ({ dir, env }) =>
    withCheckout({ cwd: dir, env }, async (journal, root) => {
      const unended = await journal.database.selectFrom("runs").selectAll().where("outcome", "is", null).execute();
      const children = unended.filter((row) => row.parent_id && row.root === root);
      const resumable = new Set((await unfinishedIn(journal, root)).map(({ run_id }) => run_id));
      const cutOff = (await withLife(journal, children)).flatMap(({ id, alive }) =>
        alive || !resumable.has(topRunOf(id)) ? [] : id,
      );
      if (cutOff.length === 0) return ok("No branch, step or item is cut off.");
      return warn(`Cut off in mid-work: ${listSome(cutOff)}. Resuming the parent takes them up.`);
    }),

  async worktrees({ dir, env, isGit, home, root }) {
    const mayHaveAny = isGit && (await withJournal({ home, env }, (journal) => hasHadWorktrees(journal, root)));
    const left = (mayHaveAny ? await worktrees({ cwd: dir, env }) : []).filter(({ status }) => status !== "running");
    if (left.length === 0) return ok("None is left over.");
    const named = left.map(({ runId, status }) => `${runId} (${status})`);
    return warn(`Left over: ${listSome(named)}. See \`autoloop worktree list\`.`);
  },

  async rules({ env }) {
    if (!existsSync(rulesPath(env))) return ok("There is no rules file. Only the hub needs one.");
    const { file, rules, faults, warnings } = await (await import("../hub/rules.js")).checkRules({ env });
    if (faults.length > 0)
      return {
        status: "fail",
        detail: `${file} has ${plural(faults.length, "fault")}. \`autoloop check\` lists them.`,
      };
    return warnings.length > 0 ? warnings.map(warn) : ok(`${file} has ${plural(rules, "rule")}.`);
  },

  async hub({ home, env }) {
    // The check of the journal says why it does not open.
    const { hubs } = await withJournal({ home, env }, membersOf).catch(() => ({ hubs: [] }));
    const where = hubs.map(({ machine, leads }) => `${machine} (${leads ? "leads" : "stands by"})`);
    if (hubs.length > 0) return ok(`It is running on ${listSome(where)}.`);
    if (isHubRunning(home)) return ok("It is running.");
    if (!existsSync(rulesPath(env))) return ok("It is not set up. `autoloop try` is the first step.");
    return warn("It is not running, so no rule starts anything. Use `autoloop up` or `autoloop service install`.");
  },

  workers: async ({ home, env }) =>
    databaseUrl({ home, env }) ? (await import("../fleet/diagnosis.js")).diagnoseWorkers({ home, env }) : [],
};

async function examine(
  name: string,
  check: () => Finding | Finding[] | Promise<Finding | Finding[]>,
): Promise<Diagnosis["checks"]> {
  try {
    return [await check()].flat().map((finding) => ({ name, ...finding }));
  } catch (error) {
    return [{ name, status: "fail", detail: explained(error) }];
  }
}

/** Calls no agent and runs no check. One fault does not hide the others. */
export async function doctor(options: PlaceOptions = {}): Promise<Diagnosis> {
  const place = placeOf(options);
  const git = Git.at(place.dir, place.env);
  using _warm = git.keepWarm();
  const finding = findCheckout(place.dir, place.env, git).catch(() => null);
  const sandboxTried = trySandbox(place.env);
  const checkout = await finding;
  const root = checkout?.root ?? place.dir;
  const patient: Patient = { ...place, root, git, isGit: checkout !== null, settings: {}, sandboxTried };
  const config = await examine("config", () => {
    const warnings: Finding[] = [];
    patient.settings = readConfig(patient.dir, patient.root, (message) => warnings.push(warn(message)), patient.env);
    return warnings.length > 0 ? warnings : ok("The settings can be read.");
  });
  const checks = Object.entries(CHECKS).map(([name, check]) => examine(name, () => check(patient)));
  const presets = projectPresets(patient).map((ref) =>
    examine(`preset ${ref.name}`, () => {
      const faults = inspectPreset(ref, patient).warnings.map((fault) => warn(`${located(fault)} (${fault.kind})`));
      return faults.length > 0 ? faults : ok("It loads, and its topology has no fault.");
    }),
  );
  return { projectDir: patient.root, checks: (await Promise.all([...checks, config, ...presets])).flat() };
}
