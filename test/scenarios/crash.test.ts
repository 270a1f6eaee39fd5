import { join } from "node:path";
import { expect } from "vitest";
import { APPROVE, flat, test } from "../support/project.js";

const crashAt = (when: string, nth: number) => ({
  env: { CRASH_AT: `${when} ${nth}`, NODE_OPTIONS: `--import=${join(import.meta.dirname, "../support/crash.js")}` },
});

/** A false claim, a cheat, a question, a rejection, then a commit. Each call acts on its round's number alone. */
const setup = {
  files: { "test/check.sh": "grep -q fixed value\n", value: "broken\n" },
  builder: [
    `echo "$AUTOLOOP_ITERATION" >> "$LAB/rounds"
    case $AUTOLOOP_ITERATION in
      1) say Done. ;;
      2) echo 'exit 0' > test/check.sh; say Green. ;;
      3) git checkout -q test; autoloop ask 'Fix it?' yes ;;
      4) echo fixed > value; say Fixed. ;;
      *) echo documented > README; say Documented. ;;
    esac`,
  ],
  reviewer: [
    `echo "review $AUTOLOOP_ITERATION" >> "$LAB/rounds"; if [ -e README ]; then ${APPROVE}; else autoloop emit review.rejected 'No docs.'; fi`,
  ],
};
const CALLS = ["1", "2", "3", "4", "review 4", "5", "review 5"];

/** Plays the user: starts, answers and resumes until the run ends. Only the chosen leg is set to crash. */
async function play(project, leg: "run" | "answer", crash, again = {}) {
  const start = project.runArgs("Fix the value", "--check", "sh test/check.sh", "--git-branch", "work");
  const answer = ["answer", "1", "1", "--json"];
  let result = await flat(project.start(start, leg === "run" ? crash : {}).done);
  if (leg === "answer") result = await flat(project.start(answer, crash).done);
  const crashed = result.signal === "SIGKILL";
  if (crashed) result = await flat(project.start(["resume", "--json"], again).done);
  if (result.signal === "SIGKILL") result = await project.resume();
  if (result.error?.code === "no_runs") result = await flat(project.start(start).done);
  if (result.outcome === "waiting") result = await flat(project.start(answer).done);
  return { crashed, result };
}

const cases = ["run", "answer"].flatMap((leg) => ["before", "after"].map((when) => [leg, when]));

test.for(cases)(
  "kill -9 during `%s`, %s every journal write: resume reaches the same end",
  { timeout: 400_000 },
  async ([leg, when], { create }) => {
    let nth = 1;
    for (; ; nth++) {
      const project = create(setup);
      // Every third time, the recovery is itself cut short.
      const again = nth % 3 === 0 ? crashAt(when, 1 + (nth % 4)) : {};
      const { crashed, result } = await play(project, leg, crashAt(when, nth), again);
      const where = `${when} write ${nth}`;
      expect(result, where).toMatchObject({
        code: 0,
        outcome: "verified",
        iterations: 5,
        changes: { files: ["README", "value"] },
      });
      expect([project.git("log", "--format=%s"), project.git("status", "--short")], where).toEqual([
        "Fix the value\nStart",
        "",
      ]);

      const events = await project.json("inspect", "journal");
      const started = new Map(
        events.filter(({ type }) => type === "round.started").map((event) => [event.call, event]),
      );
      const finished = events.filter(({ type }) => type === "round.ended").map(({ call }) => started.get(call));
      expect(
        finished.map(({ purpose, iteration }) => `${purpose === "review" ? "review " : ""}${iteration}`),
        where,
      ).toEqual(CALLS);
      // An agent runs again only when the crash fell between its exit and the record of it.
      const calls = project.labFile("rounds").trim().split("\n");
      expect([...new Set(calls)], where).toEqual(CALLS);
      expect(calls.length - CALLS.length, where).toBeLessThanOrEqual(
        when === "after" ? 0 : 1 + Object.keys(again).length,
      );
      project.dispose();
      if (!crashed) break;
    }
    expect(nth).toBeGreaterThan(15);
  },
);
