/** An agent that follows a script, so that a preset can be tested with no model. */
import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { type RoundContext, roundContext } from "../../engine/signals/outbox.js";
import { AutoloopError, brokenEnvironment } from "../../host/errors.js";
import { readOrEmpty, replaceFile } from "../../host/files.js";
import { runDir } from "../../host/home.js";
import { ask, emit } from "../notes/signal.js";
import { type Fixture, readFixture, type Turn } from "./mock-fixture.js";

const APPROVES: Turn = { emit_event: "review.passed", emit_payload: "The mock agent approves.", output: "Approved." };
const CARRIES_ON: Turn = { output: '```json\n{"verdict": "CONTINUE", "confidence": 1}\n```' };

/** The turn that is due. Outside a round it is the fixture's first. */
export function nextTurn(given: string): Turn {
  const { env } = process;
  const context = roundContext(env);
  const fixture = readFixture(env.MOCK_FIXTURE_PATH || given, [".", env.AUTOLOOP_PROJECT_DIR ?? "."], context);
  if (!context) return (Array.isArray(fixture) ? fixture : Object.values(fixture.roles).flat())[0] ?? {};
  const [name, turns] = scriptFor(fixture, context, env);
  // Kept out of the workspace and the notes, where a change would count as progress.
  const file = join(runDir(context.home, context.runId), "mock.json");
  const played = new Map<string, number>(JSON.parse(readOrEmpty(file) || "[]"));
  const count = played.get(name) ?? 0;
  replaceFile(file, JSON.stringify([...played.set(name, count + 1)]));
  return turns[Math.min(count, turns.length - 1)] ?? {};
}

/** The engine's own reviews use up no turn, unless the fixture has turns for them. */
function scriptFor(fixture: Fixture, context: RoundContext, env: NodeJS.ProcessEnv): [name: string, turns: Turn[]] {
  const { role, preset, allowedEvents } = context;
  const roles = new Map(Array.isArray(fixture) ? [] : Object.entries(fixture.roles));
  if (env.AUTOLOOP_REVIEW_MODE) return ["metareview", roles.get("metareview") ?? [CARRIES_ON]];
  if (!preset && allowedEvents.includes("review.passed")) {
    // A preset may have a role of the same name, whose events are no verdicts.
    const own = roles.get(role);
    const givesVerdicts = own?.every(({ emit_event }) => !emit_event || allowedEvents.includes(emit_event));
    return own && givesVerdicts ? [role, own] : ["", [APPROVES]];
  }
  if (Array.isArray(fixture)) return ["*", fixture];
  const cast = [role, ...(env.AUTOLOOP_ALLOWED_ROLES?.split(",") ?? [])];
  for (const name of cast) {
    const turns = roles.get(name);
    if (turns) return [name, turns];
  }
  throw brokenEnvironment("bad_fixture", `The mock fixture has no turns for the ${role}.`, 'Add them under "roles".');
}

/** Does all but print and exit. Returns why its event was refused, if it was. */
export async function playTurn({
  delay_ms,
  write = {},
  usage,
  emit_event,
  emit_payload,
}: Turn): Promise<string | null> {
  if (delay_ms) await sleep(delay_ms);
  const context = roundContext(process.env);
  if (!context) return "No round is open here, so the mock agent wrote and emitted nothing.";
  for (const [given, text] of Object.entries(write)) {
    const path = given.replace("{{STATE_DIR}}", () => context.stateDir);
    mkdirSync(dirname(path), { recursive: true });
    if (text === null) rmSync(path, { force: true });
    else writeFileSync(path, text);
  }
  const usageFile = process.env.AUTOLOOP_USAGE_FILE;
  if (usage && usageFile) writeFileSync(usageFile, JSON.stringify(usage));
  try {
    if (emit_event === "human.ask" && !context.preset) ask(emit_payload ?? "", []);
    else if (emit_event) emit(emit_event, emit_payload ?? "");
    return null;
  } catch (error) {
    if (error instanceof AutoloopError) return error.message;
    throw error;
  }
}
