import { expect } from "vitest";
import { FIX, test } from "../support/project.js";

const LIMITS: [command: string[], most: number, words: RegExp][] = [
  [["guide"], 10_000, /Guidance must have from 1 to 10000/],
  [["answer", "1", "--text"], 10_000, /10,?000/],
  [["hint"], 4_000, /hint must have from 1 to 4000/],
  [["memory", "add", "learning"], 2_000, /over 2000 characters/],
  [["resolve", "1"], 1_000, /reason must have from 1 to 1000/],
];

test("a text just past its limit is refused, and the run goes on with the longest answer", async ({ create }) => {
  const project = create({ builder: ['autoloop ask "Which?"; say Asked.', FIX] });
  expect(await project.run("--review", "off")).toMatchObject({ outcome: "waiting" });
  for (const [command, most, words] of LIMITS)
    expect(await project.cli(...command, "x".repeat(most + 1))).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(words),
    });
  const goal = await project.start(project.runArgs("-"), { stdin: `${"x ".repeat(500_000)}x` }).done;
  expect(goal.json.error.code).toBe("goal_too_long");
  expect(await project.json("answer", "1", "--text", "y".repeat(10_000))).toMatchObject({ outcome: "verified" });
  expect(project.prompt(2)).toContain("y".repeat(10_000));
});
