/** The 15 configurations that @mobrienv/autoloop ships, read in place. */
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { parse } from "smol-toml";
import { describe, expect } from "vitest";
import { admit } from "../../src/core/admission.js";
import { eventsOf, rolesAfter } from "../../src/core/routing.js";
import { CHECKOUT, test } from "../support/project.js";
import { inspectPreset, install, load, requirePreset, whereOf } from "./loading-support.js";

const FIXTURES = join(CHECKOUT, "../shared/fixtures/presets");

/** Each one's way forward, as roles and the events between them, and its required events. */
const PRESETS = {
  autocode: ["planner tasks.ready builder review.ready critic review.passed finalizer", "review.passed"],
  autofix: ["diagnoser cause.found fixer fix.applied verifier fix.verified closer", ""],
  autotest: ["surveyor gaps.identified writer tests.written runner tests.passed assessor", "tests.passed"],
  autosimplify: [
    "scoper scope.ready reviewer plan.ready simplifier simplification.applied verifier simplification.verified scoper",
    "",
  ],
  autoperf: [
    "profiler hotspot.identified optimizer optimization.applied measurer perf.measured judge",
    "perf.measured",
  ],
  autosec: ["scanner findings.reported analyst finding.confirmed hardener fix.applied reporter", "findings.reported"],
  autoreview: ["reader context.built checker review.checked suggester fixes.proposed summarizer", "review.checked"],
  autoqa: ["inspector surfaces.identified planner qa.planned executor qa.executed reporter", "surfaces.identified"],
  autodoc: ["auditor gaps.found writer doc.written checker doc.checked publisher", "doc.checked"],
  autoideas: [
    "scanner areas.identified analyst analysis.ready reviewer analysis.validated synthesizer",
    "analysis.validated",
  ],
  autoresearch: [
    "strategist experiment.planned implementer experiment.ready benchmarker experiment.measured evaluator experiment.evaluated strategist",
    "experiment.measured",
  ],
  autospec: [
    "clarifier brief.ready researcher research.ready designer design.ready planner spec.ready critic",
    "research.ready design.ready spec.ready",
  ],
  autopr: ["collector pr.context_ready drafter pr.drafted validator pr.validated publisher", "pr.validated"],
  automerge: ["merge", ""],
  autowiki: ["advance queue.advance cleaner clean.base foundation foundation.done merger merge.done advance", ""],
};

const ids = (roles) => roles.map(({ id }) => id);

/** What the engine makes of an emit in the round after `topic`. */
function heard(preset, topic: string, emitted: string, payload = "") {
  const allowedEvents = eventsOf(preset, rolesAfter(preset, topic));
  const rules = { role: "role", allowedEvents, canAsk: true, preset: { ...preset, chainRoom: 0, needsMetric: false } };
  const signals = admit({ type: "emit", topic: emitted, payload }, rules, { tasks: [] });
  return signals.findLast(({ type }) => type === "emit")?.topic ?? "refused";
}

describe.skipIf(!existsSync(FIXTURES))("public presets", () => {
  test.for(Object.entries(PRESETS))("%s loads and routes", ([name, [way, required]], { create }) => {
    const project = install(create({ files: {}, git: "none" }), "claude", "pi");
    const { preset, spec } = load(project, join(FIXTURES, name));
    const { warnings } = inspectPreset(requirePreset(join(FIXTURES, name), whereOf(project), "run"), whereOf(project));
    // The fixtures leave their prompts out.
    expect(warnings.filter(({ kind }) => kind !== "missing-prompt-file")).toEqual([]);
    expect(spec.agent.name).toBe(name === "autoqa" ? "pi" : "claude");
    expect(spec.limits.maxIterations).toBe({ autosimplify: 80, automerge: 1, autowiki: 400 }[name] ?? 100);
    expect(spec.limits.roundTimeoutMs).toBe(name === "automerge" ? 300_000 : 3_000_000);
    expect(preset.completion.required.join(" ")).toBe(required);

    const steps = ["loop.start", ...way.split(" "), name === "autowiki" ? "queue.done" : "task.complete"];
    for (let at = 0; at < steps.length - 1; at += 2) {
      const cast = rolesAfter(preset, steps[at]);
      expect(ids(cast)).toEqual([steps[at + 1]]);
      expect(eventsOf(preset, cast)).toContain(steps[at + 2]);
    }
    expect(preset.completion.event).toBe(steps.at(-1));

    const file = parse(readFileSync(join(FIXTURES, name, "topology.toml"), "utf8"));
    const everyEvent = file.role.flatMap(({ emits }) => emits);
    const ungated = { ...preset, gates: [] };
    for (const [topic, to] of Object.entries(file.handoff)) {
      expect(ids(rolesAfter(preset, topic))).toEqual(to);
      const allowed = file.role.flatMap(({ id, emits }) => (to.includes(id) ? emits : []));
      for (const event of everyEvent)
        expect(heard(ungated, topic, event)).toBe(allowed.includes(event) ? event : "refused");
    }
    expect(ids(rolesAfter(preset, "no.handoff"))).toEqual(ids(file.role));
    expect(preset.gates.map(({ event }) => event)).toEqual((file.gate ?? []).map(({ event }) => event));
    for (const { event, blocked, requires } of file.gate ?? []) {
      expect(heard(preset, "no.handoff", event, "done")).toBe(blocked);
      if (requires) expect(heard(preset, "no.handoff", event, `${requires[0]}=abc`)).toBe(event);
    }
  });

  test.for([
    ["tests=42 passed lint=0 passed typecheck=0 passed coverage=85%", "review.passed"],
    ["tests=42 passed lint=0 passed typecheck=0 passed coverage=79", "review.rejected"],
    ["tests=failed lint=ok typecheck=ok coverage=none", "review.rejected"],
    ["tests=42 passed", "review.evidence.blocked"],
  ])("autocode's gate takes %s as %s", ([payload, topic], { create }) => {
    const { preset } = load(install(create({ files: {}, git: "none" }), "claude"), join(FIXTURES, "autocode"));
    expect(heard(preset, "review.ready", "review.passed", payload)).toBe(topic);
  });

  test("autowiki keeps its models, removed tools and strict hook", ({ create }) => {
    const { spec, preset } = load(install(create({ git: "none" }), "claude"), join(FIXTURES, "autowiki"));
    expect(spec.agent).toMatchObject({ model: "sonnet", withoutTools: ["WebFetch", "WebSearch"] });
    expect(preset.roles.slice(1, 3).map(({ agent }) => agent?.model)).toEqual([undefined, "opus"]);
    expect(spec.hooks).toMatchObject([{ phase: "pre_run", onError: "block" }]);
    expect(preset.checkup).toBeNull();
  });
});
