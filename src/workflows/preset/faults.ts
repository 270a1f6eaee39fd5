/** Faults of a topology that do not stop it from running. */
import { isNumeric } from "../../core/gates.js";
import type { Gate, Preset, Stage } from "../../core/preset.js";
import { hasHandoff, rolesAfter } from "../../core/routing.js";
import type { Role } from "../../core/spec.js";
import { COORDINATION, DISCARDED, HELD, isPattern, KEPT, matches, START, waveBase } from "../../core/topics.js";

export type Fault = { about: Role | Gate | Stage | null; kind: string; message: string };

const emits = (role: Role, topic: string) => role.emits.some((name) => matches(name, topic));

const branchRoles = ({ roles, synthesizer }: Stage) => (synthesizer ? [...roles, synthesizer] : roles);

/** The roles that some run of events can bring to work, and those events. */
function reach(preset: Preset) {
  const { handoffs, gates, stages, completion, metric } = preset;
  const named = [...handoffs.map(({ on }) => on), ...stages.map(({ trigger }) => trigger), ...completion.required];
  const ownEvents = [HELD, ...(metric?.keep ? [KEPT, DISCARDED] : [])].filter((topic) => hasHandoff(preset, topic));
  const [topics, roles] = [new Set([START, ...ownEvents]), new Set<Role>()];
  for (const topic of topics) {
    const gate = gates.find(({ event }) => event === topic);
    const stage = stages.find(({ trigger }) => trigger === topic);
    const joins = [`${topic}.joined`, `${topic}.parallel.joined`, "explore.parallel.joined"];
    const following = [
      ...(gate ? [gate.blocked, gate.failed] : []),
      ...(stage ? [stage.onPass, stage.onFail] : []),
      ...joins.filter((joined) => named.includes(joined)),
    ];
    const goesNowhere = stage || topic === completion.event || COORDINATION.includes(topic);
    for (const role of goesNowhere ? [] : rolesAfter(preset, topic)) {
      roles.add(role);
      const open = [...named, completion.event].filter((name) => role.emits.length === 0 || emits(role, name));
      following.push(...role.emits, ...open);
    }
    for (const next of following) topics.add(next);
  }
  return { topics, roles };
}

export function faultsOf(preset: Preset): Fault[] {
  const { roles, handoffs, gates, stages, completion, ask } = preset;
  const faults: Fault[] = [];
  const fault = (about: Fault["about"], kind: string, message: string) => faults.push({ about, kind, message });
  const reached = reach(preset);
  const leadsOn = (topic: string) =>
    topic === completion.event || hasHandoff(preset, topic) || stages.some(({ trigger }) => trigger === topic);
  const isEmitted = (topic: string) => roles.length === 0 || roles.some((role) => emits(role, topic));
  const addHandoff = (topic: string) => `Add "${topic}" = ["role"] under [handoff].`;

  for (const role of roles) {
    const isRouted = handoffs.length === 0 || handoffs.some(({ to }) => to.includes(role.id));
    if (role.fan && !isRouted)
      fault(role, "concurrency-on-unrouted-role", `${role.id} has a concurrency, but no handoff goes to it. Add one.`);
    if (!isRouted && stages.some((stage) => branchRoles(stage).includes(role.id))) continue;
    if (!isRouted || !reached.roles.has(role))
      fault(role, "orphan-role", `No event that can happen hands off to ${role.id}. Route one to it, or remove it.`);
    if (role.emits.length === 0)
      fault(role, "no-emits", `${role.id} has no emits, so it may emit anything. List its events.`);
    for (const topic of roles.length > 1 || handoffs.length > 0 ? role.emits : []) {
      const isSpecial = isPattern(topic) || COORDINATION.includes(topic) || topic === ask?.event || waveBase(topic);
      if (!isSpecial && !leadsOn(topic))
        fault(role, "unreachable-event", `${role.id} emits ${topic}, which has no handoff. ${addHandoff(topic)}`);
    }
  }
  for (const topic of roles.length > 0 ? [completion.event, ...completion.required] : []) {
    const message = `The run cannot complete: no role that is ever routed to emits ${topic}. Add it to one's emits.`;
    if (!reached.topics.has(topic)) fault(null, "completion-unreachable", message);
  }
  for (const gate of gates) {
    const { event, blocked, failed, evidence } = gate;
    if (!isEmitted(event))
      fault(gate, "gate-dead-event", `No role emits ${event}. Correct the gate's event, or remove it.`);
    const canBlock = failed === blocked || evidence.some(({ commands }) => commands.length === 0);
    for (const [key, topic] of Object.entries({ blocked: canBlock && blocked, failed: failed !== blocked && failed })) {
      if (topic && roles.length > 1 && !leadsOn(topic))
        fault(
          gate,
          `gate-${key}-unroutable`,
          `The gate on ${event} leads to ${topic}, which has no handoff. ${addHandoff(topic)}`,
        );
    }
    for (const rule of evidence) {
      const { key, min, max } = rule;
      const message = `The bounds of ${key} cannot apply. Give type "coverage" or "mutation", and a min that is not over the max.`;
      if (isNumeric(rule) ? min !== null && max !== null && min > max : (min ?? max) !== null)
        fault(gate, "gate-evidence-invalid-threshold", message);
    }
  }
  for (const stage of stages) {
    const { id, trigger } = stage;
    const flag = (kind: string, message: string) => fault(stage, `stage-${kind}`, `The stage ${id} ${message}`);
    for (const name of new Set(branchRoles(stage)))
      if (!roles.some((role) => role.id === name))
        flag("unknown-role", `names "${name}", which is no role. Add or correct it.`);
    for (const topic of [stage.onPass, stage.onFail])
      if (!leadsOn(topic)) flag("event-unroutable", `leads to ${topic}, which has no handoff. ${addHandoff(topic)}`);
    if (stage.roles.length === 0) flag("empty", "has no branches. Give it role and branches, or roles.");
    const incoherence = incoherenceOf(stage);
    if (incoherence) flag("schema-incoherent", incoherence);
    if (trigger === "") flag("trigger-missing", 'never starts. Add trigger = "event".');
    else if (!isEmitted(trigger) && !reached.topics.has(trigger))
      flag("trigger-dead", `starts on ${trigger}, which no role emits. Add it to one's emits.`);
  }
  return faults;
}

function incoherenceOf({ join, roles, quorum, requires, voteField, synthesizer }: Stage): string | null {
  if (roles.length > 0 && quorum > roles.length) return `has a quorum of ${quorum}, and fewer branches. Lower it.`;
  if (join === "synthesize" && !synthesizer) return "has nobody to synthesize. Add synthesizer_role.";
  const lacksVote = join === "majority-vote" && requires.length > 0 && !requires.includes(voteField);
  return lacksVote ? `votes on ${voteField}, which it does not require. Add that to requires.` : null;
}
