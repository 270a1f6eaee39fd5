/** What the mock agent is to play: a file, or a scenario by name. */

import { resolve } from "node:path";
import * as v from "valibot";
import { oneLine } from "../../core/format.js";
import { isPattern } from "../../core/topics.js";
import type { RoundContext } from "../../engine/signals/outbox.js";
import { readEditedOrEmpty } from "../../host/edited.js";
import { brokenEnvironment } from "../../host/errors.js";
import { isFile } from "../../host/files.js";
import { issueWords } from "../../host/issues.js";

const LONGEST_DELAY_MS = 2 ** 31 - 1;

const keyed = <Entries extends v.ObjectEntries>(entries: Entries) =>
  v.strictObject({ ...entries, description: v.optional(v.string()) }, ({ expected }) =>
    expected === "never" ? `this is none of ${Object.keys(entries).join(", ")}` : "it must be an object",
  );
const upTo = (most: number) => v.optional(v.pipe(v.number(), v.integer(), v.minValue(0), v.maxValue(most)));

const Turn = keyed({
  delay_ms: upTo(LONGEST_DELAY_MS),
  write: v.optional(v.record(v.string(), v.nullable(v.string()))),
  emit_event: v.nullish(v.string()),
  emit_payload: v.nullish(v.string()),
  output: v.nullish(v.string()),
  usage: v.optional(v.record(v.string(), v.number())),
  exit_code: upTo(255),
  trap_usr1: v.optional(v.boolean()),
});
export type Turn = v.InferOutput<typeof Turn>;

const Turns = v.lazy((input) =>
  Array.isArray(input)
    ? v.pipe(v.array(Turn), v.nonEmpty("it needs at least one turn"))
    : v.pipe(
        Turn,
        v.transform((turn) => [turn]),
      ),
);
const ByRole = keyed({ roles: v.record(v.string(), Turns) });
const Fixture = v.lazy((input) => (input instanceof Object && "roles" in input ? ByRole : Turns));
export type Fixture = v.InferOutput<typeof Fixture>;

/** They fit whichever preset is running. */
function scenarios(context: RoundContext | null): Record<string, Turn> {
  const { event, promise = "" } = context?.preset?.completion ?? {};
  const routed = context?.allowedEvents.find((topic) => topic !== event && !isPattern(topic)) ?? "tasks.ready";
  const invalid = { emit_event: "mock.not_allowed", output: "Emitted an event that no role has." };
  return {
    "complete-success": { emit_event: event, emit_payload: "done", output: "The work is done." },
    "no-completion": { emit_event: context?.preset ? null : "continue", output: "There is more to do." },
    "non-zero-exit": { output: "Something went wrong.", exit_code: 1 },
    timeout: { delay_ms: LONGEST_DELAY_MS },
    "invalid-event": invalid,
    "invalid-event-with-promise": { ...invalid, output: `${invalid.output}\n${promise}` },
    "routed-event-and-promise": { emit_event: routed, emit_payload: "handed over", output: `Handed over.\n${promise}` },
    "human-ask": { emit_event: context?.preset?.ask?.event ?? "human.ask", emit_payload: "Which way should this go?" },
  };
}

/** A relative path is looked for in each of `dirs`. */
export function readFixture(given: string, dirs: string[], context: RoundContext | null): Fixture {
  const file = dirs.map((dir) => resolve(dir, given)).find(isFile);
  if (!file) {
    const named = scenarios(context);
    const scenario = Object.entries(named).find(([name]) => name === given);
    if (scenario) return [scenario[1]];
    const problem = given ? `There is no mock fixture "${oneLine(given, 80)}".` : "The mock agent needs a fixture.";
    throw brokenEnvironment("no_fixture", problem, `Name a JSON file, or one of ${Object.keys(named).join(", ")}.`);
  }
  const refuse = (why: string) =>
    brokenEnvironment("bad_fixture", `${file}: ${why}.`, 'A turn looks like {"emit_event": "task.complete"}.');
  const text = readEditedOrEmpty(file, { code: "bad_fixture", mostMb: 4 });
  const parsed = v.safeParse(v.pipe(v.string(), v.parseJson(), Fixture), text);
  if (parsed.success) return parsed.output;
  const [issue] = parsed.issues;
  throw refuse(oneLine(issueWords(issue), 300));
}
