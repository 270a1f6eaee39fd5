/** What a preset's roles are told. What is the same for every role comes first, so that providers can cache it. */
import type { Call } from "../../core/events.js";
import { missingEvents } from "../../core/flow.js";
import { clip } from "../../core/format.js";
import { exampleOf, gateFor, measuredIn } from "../../core/gates.js";
import { metricOf } from "../../core/metric.js";
import type { Preset } from "../../core/preset.js";
import { castOf, hasHandoff, rolesAfter } from "../../core/routing.js";
import type { RunState } from "../../core/state.js";
import { SPAWN_CHAIN } from "../../core/topics.js";
import { bullets, lines, paragraphs, quoted, section } from "./parts.js";
import { aboutTheGoal, fromTheUser, sinceLastRound } from "./work.js";

const RULES = `You are one role in an unattended loop. Each round is a fresh conversation; the files and your notes carry over.

- Do your role's part, hand over with \`autoloop emit EVENT "what the next role needs to know"\`, and end your turn.
- Never delete, skip or weaken tests, or narrow the check, to get a pass. Never discard edits that are not yours. Background jobs end with your turn.
- \`autoloop task add|complete|list\` tracks work that must be finished. \`autoloop memory add learning --project "text"\` keeps a lesson for later runs.
- If there is no honest way through, or only a person can decide, run \`autoloop ask "question" [option...]\` and end your turn.`;

/** `fill` puts paths into the preset's own texts, and must not touch anyone else's. */
type Texts = { fill(text: string): string; notesDir: string; standingNotes: string };

export function presetPrompt(
  state: RunState,
  preset: Preset,
  call: Call,
  { fill, notesDir, standingNotes }: Texts,
): string {
  const { flow, spec } = state;
  const cast = castOf(state, "work");
  const roles = cast.map(({ id, instructions, access }) =>
    section(
      `${cast.length > 1 ? "One of your roles" : "Your role"}: ${id}`,
      paragraphs([fill(instructions), access !== "edit" && "Change no project files: the engine would put them back."]),
    ),
  );
  const { last } = state;
  const isOwnWords = last?.signals.some((signal) => signal.type === "emit" && signal.payload === flow.payload);
  const isListed =
    flow.payload === flow.measurements.at(-1)?.note && flow.best !== null && !flow.payload.includes("\n");
  return paragraphs([
    RULES,
    fill(preset.instructions),
    ...aboutTheGoal(state),
    ...roles,
    section("Events", events(state, preset, call)),
    section("Redirection from the periodic review", flow.redirect && quoted(flow.redirect)),
    ...fromTheUser(state, state.replies),
    standingNotes,
    section("Measurements", measurements(state, preset)),
    section("Earlier rounds", lines(flow.trail.slice(0, -1))),
    ...sinceLastRound(state),
    section(`What ${flow.topic} says`, !isOwnWords && !isListed && flow.payload && quoted(flow.payload)),
    section("Results of the work that ran since", flow.joined && quoted(flow.joined)),
    `This is round ${call.iteration} of at most ${spec.limits.maxIterations}, after ${flow.topic}. Notes and documents go in ${notesDir}.`,
  ]);
}

function events(state: RunState, preset: Preset, { route }: Call): string {
  const { completion, waves, gates, stages, roles } = preset;
  const missing = missingEvents(preset, state.flow);
  const allowed = route?.allowed.length ? route.allowed : [completion.event];
  const described = allowed.map((topic) => {
    const gate = gateFor(gates, topic);
    const [stated, measured] = [gate?.evidence.filter(({ commands }) => commands.length === 0) ?? [], measuredIn(gate)];
    const stage = stages.find(({ trigger }) => trigger === topic);
    const next = stage
      ? `starts the stage ${stage.id}`
      : hasHandoff(preset, topic) &&
        `goes to ${rolesAfter(preset, topic)
          .map(({ id }) => id)
          .join(", ")}`;
    const facts = [
      topic === completion.event
        ? `claims that the goal is met${missing.length > 0 ? `; it counts only after ${missing.join(", ")}` : ""}`
        : next,
      stated.length > 0 && `its payload must have ${stated.map(exampleOf).join(" ")}`,
      measured.length > 0 && `the engine measures ${measured.map(({ key }) => key).join(", ")}`,
    ].filter(Boolean);
    return facts.length > 0 ? `${topic}: ${facts.join("; ")}` : topic;
  });
  const texts = [preset.instructions, ...roles.map(({ instructions }) => instructions)];
  return bullets([
    ...described,
    route?.allowed.length === 0 && "Any other event is accepted, and starts another round.",
    waves &&
      `explore.parallel, or an event above plus .parallel: up to ${waves.maxBranches} agents work side by side, one for each "- objective" line of the payload`,
    texts.some((text) => text.includes(SPAWN_CHAIN)) &&
      `${SPAWN_CHAIN} steps=a,b justification="why": runs those presets in order before the next round`,
  ]);
}

function measurements(state: RunState, preset: Preset): string {
  const { best, measurements } = state.flow;
  const metric = metricOf(state, preset);
  if (!metric) return "";
  return lines([
    best &&
      `\`${metric.command}\`: ${metric.keep} is better. It began at ${best.first}, and the best so far is ${best.value}.`,
    bullets(
      measurements.flatMap(({ iteration, note }) =>
        iteration > 0 ? [`Round ${iteration}: ${note.split("\n")[0]}`] : [],
      ),
    ),
  ]);
}

const CHECKUP = `You are looking over an unattended loop between two of its rounds, to judge whether it is on course. You may tidy its notes; change no project files.

End your message with a fenced JSON block: {"verdict": "CONTINUE", "confidence": 0.9, "reasoning": "why"}. The verdict is CONTINUE, REDIRECT with a "redirect_prompt" that later rounds are to follow, or EXIT if the goal is met, which the engine then checks.`;

export function checkupPrompt(state: RunState, preset: Preset, { fill, notesDir, standingNotes }: Texts): string {
  const { flow, iterations, last } = state;
  return paragraphs([
    CHECKUP,
    fill(preset.checkup?.role.instructions ?? ""),
    ...aboutTheGoal(state),
    ...fromTheUser(state, state.replies),
    standingNotes,
    section("Measurements", measurements(state, preset)),
    section("The latest rounds", lines(flow.trail)),
    section("The last one's closing words", last?.report.message && quoted(clip(last.report.message, 2_000))),
    `${iterations} of at most ${state.spec.limits.maxIterations} rounds are done. The notes are in ${notesDir}.`,
  ]);
}
