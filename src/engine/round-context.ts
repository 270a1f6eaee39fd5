/** What an agent is given besides its prompt: the context file and its variables. */
import { delimiter, join } from "node:path";
import { chainRoom } from "../core/batch.js";
import type { Call } from "../core/events.js";
import type { Incoming, JobSpec } from "../core/job.js";
import { metricOf } from "../core/metric.js";
import { activePreset } from "../core/routing.js";
import type { Role } from "../core/spec.js";
import { orElse, readOrEmpty } from "../host/files.js";
import { privateDir } from "../host/home.js";
import { packageFile } from "../host/package.js";
import { envIn } from "../workspace/environment.js";
import { memoryInSight, watchForRefusals } from "./confinement.js";
import type { Run } from "./run.js";
import { withVariables } from "./shell.js";
import type { RoundContext } from "./signals/outbox.js";

/** Linux refuses to start a program with any one variable over 128 KB. */
const LONGEST_VARIABLE_BYTES = 100_000;

export function contextOf(run: Run, call: Call, role: Role, memoryFile: string): RoundContext {
  const { state } = run;
  watchForRefusals(run, { call: call.call, agent: role.agent ?? state.spec.agent });
  const { job } = state.spec;
  const preset = call.route && activePreset(state);
  return {
    ...{ runId: run.id, call: call.call, iteration: call.iteration, role: call.role },
    allowedEvents: call.route?.allowed ?? role.emits,
    canAsk: call.purpose === "work" && state.spec.part?.kind !== "branch",
    preset: preset
      ? {
          ...{ gates: preset.gates, completion: preset.completion, ask: preset.ask, waves: preset.waves },
          chainRoom: chainRoom(state, preset),
          needsMetric: Boolean(preset.metric?.keep) && !metricOf(state, preset),
        }
      : null,
    guidance: state.guidance,
    answers: state.replies.map(({ question, answer }) => ({ title: question, chosen: answer })),
    notebook: state.notebook,
    memoryFile: memoryInSight(run, memoryFile),
    stateDir: run.notes(),
    home: run.home,
    ...(run.parts.journal.url && { isJournalShared: true }),
    outbox: privateDir(join(run.store, "outbox")),
    ...(job && { job: { rule: job.rule, emits: job.emits, isPlain: job.plain !== null } }),
  };
}

const listsOf = ({ contextFile }: JobSpec): Partial<Record<"events" | "origin", Incoming[]>> & { answers?: object[] } =>
  orElse({}, () => JSON.parse(readOrEmpty(contextFile)));

/** A job's round has the job's lists too. A plain job is a new run each time, so only the job knows its answers. */
export function withJobLists(context: RoundContext, job: JobSpec | null | undefined): object {
  if (!job) return context;
  const lists = listsOf(job);
  return { ...lists, ...context, ...(job.plain && { answers: lists.answers ?? [] }) };
}

/** All that outsiders wrote of a job's events. It is read before the agent starts, which could change the file. */
export function eventTextsOf(job: JobSpec): string[] {
  const lists = listsOf(job);
  const events = [...(lists.events ?? []), ...(lists.origin ?? [])];
  return events.flatMap(({ id, summary, detail, fields = {} }) => [
    id,
    summary,
    detail,
    ...Object.values(fields).flat(),
  ]);
}

export function agentEnv(
  { state: { spec, flow }, env, preset }: Run,
  { purpose, route, role }: Call,
  context: RoundContext,
  files: Record<"prompt" | "context" | "usage", string>,
  prompt: string,
): NodeJS.ProcessEnv {
  const inherited = envIn(spec.root, spec, env);
  const PATH = [packageFile("bin"), inherited.PATH].filter(Boolean).join(delimiter);
  const forPreset = preset && {
    ...{ preset: preset.name, project_dir: preset.dir, log_level: "info", recent_event: flow.topic },
    allowed_roles: route?.roles.join(",") ?? role,
    required_events: preset.completion.required.join(","),
    completion_event: preset.completion.event,
    completion_promise: preset.completion.promise,
    memory_file: context.memoryFile,
    prompt: Buffer.byteLength(prompt) > LONGEST_VARIABLE_BYTES ? `Your prompt is in ${files.prompt}. Read it.` : prompt,
    ...(purpose === "checkup" && { review_mode: "metareview" }),
  };
  const forJob = spec.job && { AGENT_AUTOLOOP_RUN: String(spec.job.number) };
  return withVariables(
    { ...inherited, ...forJob, PATH, AGENT_AUTOLOOP_CONTEXT: spec.job?.contextFile ?? files.context },
    {
      ...{
        bin: packageFile("bin", "autoloop"),
        home: context.home,
        run_id: context.runId,
        iteration: context.iteration,
        role,
      },
      ...{ allowed_events: context.allowedEvents.join(","), state_dir: context.stateDir },
      ...{ prompt_path: files.prompt, usage_file: files.usage, context: files.context },
      ...(spec.item && { item: spec.item.title }),
      ...forPreset,
    },
  );
}
