/** Which machine a job goes to. It is chosen with the claim, so a job that has nowhere to go sets no money aside. */
import { installedAgents } from "../../agents/resolve.js";
import { adapterOf, adapters } from "../../agents/table.js";
import { canTake, listWorkers } from "../../fleet/roster.js";
import { userHome } from "../../host/home.js";
import type { JobRow } from "../../journal/hub-tables.js";
import type { Journal } from "../../journal/journal.js";
import type { Database } from "../../journal/schema.js";
import { eventsOf, lastToSpeak } from "../context.js";
import type { Incoming, Posting } from "../job.js";
import { alert, closeCard } from "../notices.js";
import { type HubAgent, namedBy, type Rule } from "../rules/rules.js";
import type { Step } from "../threads.js";
import type { Folder } from "./folders.js";

/** For one round of claims. It follows `atWork` as that grows. */
export type Placer = (step: Step, atWork: JobRow[]) => Promise<Placing>;

export type Placing = {
  /** How many more jobs the hub and all workers have room for. */
  free(): number;
  /** The same for those that could take this work. */
  roomFor(rule: Rule, agent: HubAgent): Promise<number>;
  /** Null while the machine that the job must go back to has no room. */
  place(job: JobRow, rule: Rule, agent: HubAgent): Promise<{ posting: Posting; hasSession: boolean } | null>;
};

type Itself = { machine: string; name: string; capacity: number; env: NodeJS.ProcessEnv };

/** A worker or, with no name, the hub itself. `others` are its errands that are no jobs. */
type Hand = { worker: string | null; machine: string; capacity: number; others: number };

const ABSENT = "worker:";

/** Nobody knows which machine has a program that a rule gives itself. */
const agentsNeeded = (...agents: (HubAgent | undefined)[]) =>
  agents.flatMap((agent) => (!agent || agent.program || ["command", "delivery"].includes(agent.use) ? [] : agent.use));

/** Whether the built-in agent or a plugin works shows only when it is started. */
const lacks = (env: NodeJS.ProcessEnv, agent: string) =>
  Object.hasOwn(adapters, agent) && !adapterOf(agent).builtIn && !installedAgents(env).includes(agent);

export const placerOf =
  (journal: Journal, itself: Itself, folderOf: (cwd: string) => Folder | undefined): Placer =>
  async (step, atWork) => {
    const { database, rules } = step;
    const jobsOf = (worker: string | null) => atWork.filter((job) => job.worker === worker).length;
    const hub: Hand = { ...itself, worker: null, others: 0 };
    const workers = (await listWorkers({ ...journal, database }))
      .filter(({ state }) => state === "up")
      .map((it) => ({ ...it, worker: it.name, others: Math.max(0, it.busy - jobsOf(it.name)) }));
    const roomOf = ({ worker, capacity, others }: Hand) => Math.max(0, capacity - others - jobsOf(worker));
    const roomOfAll = (hands: Hand[]) => hands.reduce((sum, hand) => sum + roomOf(hand), 0);
    const alerts = database.selectFrom("cards").selectAll().where("state", "=", "open").where("origin", "=", "alert");
    const absences = new Map(
      (await alerts.where("key", "like", `${ABSENT}%`).execute()).map((card) => [card.id, card]),
    );

    function handsFor(rule: Rule, agent: HubAgent): Hand[] {
      const worker = namedBy(rule, agent) ?? undefined;
      const agents = agentsNeeded(agent, rules.agents[rule.work?.reviewer ?? ""]);
      // A folder that is in no project is only known to be on this machine.
      const project = folderOf(rule.cwd)?.project ?? null;
      const able = workers.filter((it) => (worker || project) && canTake(it, { project, agents, worker }));
      if (able.length > 0) return able;
      // A hub that only hands out work must not fail it while its workers are away.
      const waits = worker ? worker !== itself.name : project && agents.some((name) => lacks(itself.env, name));
      return waits ? [] : [hub];
    }

    return {
      free: () => roomOfAll([hub, ...workers]),
      async roomFor(rule, agent) {
        const hands = handsFor(rule, agent);
        if (hands.length === 0) await tellAbsence(step, rule, agent);
        for (const card of hands.length > 0 ? absences.values() : [])
          if (card.rule === rule.name && absences.delete(card.id)) await closeCard(step, card, "Its work goes on.");
        return roomOfAll(hands);
      },
      async place(job, rule, agent) {
        const speaker = await lastToSpeak(database, job, rule);
        // What was done before the journal was shared was done by the hub.
        const spokeOn = speaker?.session && speaker.agent === agent.id ? (speaker.machine ?? hub.machine) : null;
        const home =
          (await machineOfWork(database, job, hub.machine)) ?? spokeOn ?? (await machineOfBranch(database, rule));
        const able = handsFor(rule, agent);
        const there = able.filter(({ machine }) => machine === home);
        if (there.length === 0 && home === hub.machine && !namedBy(rule, agent)) there.push(hub);
        const [hand] = (there.length > 0 ? there : able).toSorted((a, b) => roomOf(b) - roomOf(a));
        if (!hand || roomOf(hand) === 0) return null;
        const { worker, machine } = hand;
        const posting = { worker, machine, folder: folderOf(rule.cwd) ?? null, hubsHome: userHome(itself.env) };
        return { posting, hasSession: spokeOn === machine };
      },
    };
  };

/** Where the run is that the job goes on with, or whose verified work it is to act on. */
async function machineOfWork(database: Database, job: JobRow, hubs: string): Promise<string | null> {
  const named = async () =>
    (await eventsOf(database, job.id)).flatMap(({ data }) => (JSON.parse(data) as Incoming).fields?.run ?? []);
  const [runId] = job.run_id ? [job.run_id] : await named();
  const run = runId && (await database.selectFrom("runs").select("machine").where("id", "=", runId).executeTakeFirst());
  return run ? (run.machine ?? hubs) : null;
}

/** Where a rule last landed work, since another clone would lack that, and a plan would be done again there. */
async function machineOfBranch(database: Database, { name, work }: Rule): Promise<string | null> {
  if (!work?.plan && !work?.automerge) return null;
  const begun = database.selectFrom("jobs").select("machine").where("rule", "=", name).where("run_id", "is not", null);
  return (await begun.orderBy("id", "desc").limit(1).executeTakeFirst())?.machine ?? null;
}

/** Once for as long as the same job heads the rule's queue, even if the notice is acknowledged. */
async function tellAbsence(step: Step, rule: Rule, agent: HubAgent): Promise<void> {
  const queued = step.database.selectFrom("jobs").select("id").where("state", "=", "queued");
  const first = await queued.where("rule", "=", rule.name).orderBy("id").limit(1).executeTakeFirst();
  if (!first) return;
  const worker = namedBy(rule, agent);
  const next = worker
    ? `Run \`autoloop worker --name ${worker}\` on its machine, or change \`worker\` in rules.json.`
    : `Run \`autoloop worker\` in a clone of ${rule.cwd} on a machine that has its agent, or install that beside the hub.`;
  await alert(step, {
    ...{ key: `${ABSENT}${first.id}:${worker ?? ""}`, rule: rule.name, job: first.id, once: true },
    title: `${rule.name} waits for ${worker ? `the worker ${worker}` : `a worker that has ${agent.use}`}`,
    text: `Nothing is lost. ${next}`,
  });
}
