/** Whether an emit is accepted. `emit` asks so as to answer the agent at once; the engine asks again, and decides. */
import { listSome } from "./format.js";
import { gateFor, stoppedBy } from "./gates.js";
import { blockingTasks, type Notebook } from "./notebook.js";
import { chainSteps, listItems, metricIn } from "./payload.js";
import type { Preset } from "./preset.js";
import type { Signal } from "./round.js";
import { COORDINATION, DEFINE_METRIC, matches, SPAWN_CHAIN, waveBase } from "./topics.js";

export type Emit = Signal & { type: "emit" };

export type Rules = {
  role: string;
  /** With none, anything is. */
  allowedEvents: string[];
  canAsk: boolean;
  /** In a preset's working round. */
  preset:
    | (Pick<Preset, "gates" | "completion" | "ask" | "waves"> & {
        /** How many steps a `chain.spawn` may have, or why it may not be emitted. */
        chainRoom: number | string;
        needsMetric: boolean;
      })
    | null;
};

const allows = ({ allowedEvents }: Rules, topic: string) =>
  allowedEvents.length === 0 || allowedEvents.some((name) => matches(name, topic));

/** What an emit comes to. If that begins with a refusal, the agent has something to put right. */
export function admit(emit: Emit, rules: Rules, notebook: Notebook): Signal[] {
  const { topic, payload } = emit;
  const { preset } = rules;
  if (preset?.ask?.event === topic && payload.trim() !== "") {
    const [title = "", ...rest] = payload.trim().split("\n");
    return [{ type: "ask", title, text: rest.join("\n"), options: [], timeoutMs: preset.ask.timeoutMs ?? undefined }];
  }
  const reason = objection(emit, rules, notebook);
  if (reason) return [{ type: "refused", topic, reason }];
  const gate = preset && gateFor(preset.gates, topic);
  const stop = gate && stoppedBy(gate, payload);
  if (!stop) return [emit];
  return [
    { type: "refused", topic, reason: stop.reason },
    { type: "emit", topic: stop.topic, payload: stop.reason },
  ];
}

function objection({ topic, payload }: Emit, rules: Rules, notebook: Notebook): string | null {
  const { preset, role, allowedEvents } = rules;
  const notAllowed = `The ${role} cannot emit "${topic}". Allowed events: ${allowedEvents.join(", ")}.`;
  if (!preset) return allows(rules, topic) ? null : notAllowed;
  if (topic === preset.ask?.event) return `${topic} needs the question as its payload.`;
  if (topic === SPAWN_CHAIN) return chainObjection(chainSteps(payload).length, preset.chainRoom);
  if (COORDINATION.includes(topic)) return null;
  if (topic.endsWith(".parallel.joined")) return `Only the engine records "${topic}".`;

  const base = preset.waves && waveBase(topic);
  if (preset.waves && base) {
    if (base === preset.completion.event || (base !== "explore" && !allows(rules, base))) return notAllowed;
    if (gateFor(preset.gates, base))
      return `${base} has a gate, so emit it by itself. explore.parallel starts branches.`;
    const [count, most] = [listItems(payload)?.length ?? 0, preset.waves.maxBranches];
    return count >= 1 && count <= most ? null : `${topic} needs a list of 1 to ${most} lines, each "- an objective".`;
  }
  if (!allows(rules, topic)) return notAllowed;
  if (topic === DEFINE_METRIC && preset.needsMetric && !metricIn(payload))
    return `${topic} needs this payload, with both pairs of quotes: 'command="COMMAND" better=lower' (or higher). The command's last number is the value.`;
  const open = topic === preset.completion.event ? blockingTasks(notebook) : [];
  if (open.length === 0) return null;
  const named = open.map(({ id, text }) => `${id} (${text.slice(0, 60)})`);
  return `There are open tasks: ${listSome(named, 10)}. Complete or remove them before ${topic}.`;
}

function chainObjection(steps: number, room: number | string): string | null {
  if (typeof room === "string") return room;
  return steps >= 1 && steps <= room
    ? null
    : `${SPAWN_CHAIN} needs 1 to ${room} presets: steps=a,b justification="why"`;
}
