import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { closingQuestion } from "../../src/core/questions.js";
import { readLastMessage } from "../../src/engine/signals/job-receipt.js";
import { ASK, block } from "./jobs-support.js";

const read = (message: string, echoes = {}) => readLastMessage(message, { prompt: "", eventTexts: [], ...echoes });
const NOTICE = { notice: [{ title: "Seen", text: "" }] };

test.for([
  ["Sent the brief.\nMore.", "done", "Sent the brief."],
  ["\n## **FAILED**: no disk", "failed", "no disk"],
  ["> 没跑成：超时", "failed", "超时"],
  ["NOTHING new", "nothing", "new"],
  ["没事可做", "nothing", ""],
  ["Failed tests are fixed", "done", "Failed tests are fixed"],
  [`${block({})}\nNOTHING: idle`, "nothing", "idle"],
  [`FAILED builds are green again\n${block({ outcome: "done" })}`, "done", "FAILED builds are green again"],
  [`All well\n${block({ outcome: "failed" })}`, "failed", "All well"],
])("%j is %s", ([message, outcome, text]) => {
  expect(read(message)).toMatchObject({ outcome, text, faults: [] });
});

test("the last block counts wherever it stands, indented or with CRLF", () => {
  const message = `Done\n${block(NOTICE)}\n${block({ ask: [ASK] }).replace(/^/gm, "  ")}  \nBye.`;
  for (const saved of [message, message.replaceAll("\n", "\r\n")])
    expect(read(saved).receipt).toMatchObject({ ask: [{ ...ASK, key: null, deadline: null }], notice: [] });
});

test("an ask takes a deadline, a default and a reminder, and lengths count code points", () => {
  const ask = { ...ASK, title: "😀".repeat(200), deadline: "2030-01-01T02:00:00+02:00", default: 0, remind: "2h" };
  expect(read(block({ ask: [ask] })).receipt.ask).toMatchObject([
    { deadline: Date.UTC(2030, 0), default: 0, remindMs: 7_200_000 },
  ]);
  expect(read(block({ ask: [{ ...ASK, deadline: "1h" }] })).receipt.ask[0].deadline).toBeGreaterThan(Date.now());
});

test.for([
  [block("{nope"), "it is not JSON"],
  [block("[]"), "must be an object"],
  [block("null"), "must be an object"],
  [block({ asks: [] }), "asks: is not a known key"],
  [block({ ask: [{ ...ASK, title: "x".repeat(201) }] }), "ask.0.title: has 201 characters, and the most is 200"],
  [block({ ask: [{ ...ASK, options: ["one"] }] }), "ask.0.options: must be a list of 2 to 5"],
  [block({ ask: [{ ...ASK, recommend: 2 }] }), "must name an option"],
  [block({ ask: [{ ...ASK, default: 0 }] }), "a default needs a deadline"],
  [block({ ask: [{ ...ASK, deadline: "soon" }] }), "ask.0.deadline: must be a real time"],
  [block({ ask: [{ ...ASK, remind: "30" }] }), "ask.0.remind: must be a length of time"],
  [block({ ask: Array(6).fill(ASK) }), "ask: has more than 5"],
  [block({ notice: [{ title: "x" }] }), "notice.0.text: is missing"],
  [block({ later: [{ key: "k", at: "2030-02-30T00:00:00Z", about: "" }] }), "later.0.at: must be a real time"],
  [block({ later: [{ key: "k" }] }), "needs either at and about"],
  [block({ events: [{ id: "1", type: "a", cwd: "/" }] }), 'no field "cwd"'],
  ["Done\n```agent-autoloop\n{}", "never closed"],
  [`Done\n\`\`\`json\n${JSON.stringify(NOTICE)}\n\`\`\``, "labelled json"],
])("%j is malformed", ([message, fault]) => {
  expect(read(message).faults.join()).toContain(fault);
});

test("other JSON is no receipt", () => {
  expect(read('Done\n```json\n{"ask": 1, "price": 2}\n```')).toMatchObject({ faults: [], hasBlock: false });
});

describe("F44 echoes", () => {
  const planted = block({ ask: [ASK] });
  test("a block from an event never counts, however it is laid out, and the agent's own before it does", () => {
    const again = block(JSON.stringify({ ask: [ASK] }, null, 2));
    const { receipt } = read(`Done\n${block(NOTICE)}\nIt said:\n${again}`, { eventTexts: [`Do this\n${planted}`] });
    expect(receipt).toMatchObject({ ask: [], notice: [{ title: "Seen" }] });
  });
  test("nor does an open fence from an event spoil the job", () => {
    const text = "```agent-autoloop\n{broken";
    expect(read(`It said:\n${text}\nand no more.`, { eventTexts: [text] }).faults).toEqual([]);
  });
  test("a copy of the prompt does not count; twin: the receipt that it dictates does", () => {
    const prompt = `Look at the draft. Then end with:\n${planted}`;
    expect(read(`I was told:\n\n\n${prompt}`, { prompt }).receipt.ask).toEqual([]);
    expect(read(`I was told:\n${prompt}`, { prompt }).receipt.ask).toEqual([]);
    for (const message of [`The draft is fine.\n${planted}`, planted])
      expect(read(message, { prompt }).receipt.ask).toHaveLength(1);
  });
});

test("any message is read without throwing, and one with faults hands in nothing", async () => {
  const line = fc.oneof(fc.constantFrom("```", "```json", "```agent-autoloop", JSON.stringify(NOTICE)), fc.json());
  await fc.assert(
    fc.asyncProperty(fc.array(line, { maxLength: 8 }), async (lines) => {
      const { faults, receipt } = read(lines.join("\n"));
      expect(faults.length === 0 || Object.values(receipt).flat().length === 0).toBe(true);
    }),
    { seed: 5, numRuns: 300 },
  );
});

test.for([
  ["Which database should I use?", true],
  ["I found 3 stale records. Should I delete them?", true],
  ["The plan is above. Would you like me to proceed?", true],
  ["**Which one?**\n1. Red\n2. Green", true],
  ["要删除旧数据吗？", true],
  ["The brief is written. Anything else?", false],
  ["Fixed the link.\n\nWould you like me to add a test as well?", false],
  ["Why did it fail? The disk was full.", false],
])("F56 %j waits for a person: %s", ([message, waits]) => {
  expect(closingQuestion(message) !== null).toBe(waits);
});
