import * as fc from "fast-check";
import { expect, test } from "vitest";
import { readReceipt } from "../../src/engine/signals/receipt.js";
import { CappedLog, lineSplitter } from "../../src/host/output.js";

const SEEDED = { seed: 20270102, numRuns: 500 };

test("lines are the same however the bytes are chunked", async () => {
  const texts = fc.array(fc.oneof(fc.string({ unit: "grapheme" }), fc.constantFrom("\n", "\u2028", "\r\n")));
  const property = fc.property(texts, fc.integer({ min: 1, max: 9 }), (parts, size) => {
    const bytes = Buffer.from(parts.join(""));
    const lines = [];
    const splitter = lineSplitter((line) => lines.push(line));
    for (let at = 0; at < bytes.length; at += size) splitter.write(bytes.subarray(at, at + size));
    splitter.flush();
    expect(lines.filter(Boolean)).toEqual(bytes.toString().split("\n").filter(Boolean));
  });
  await fc.assert(property, SEEDED);
});

test("a closing receipt carries any text, and any other JSON gives signals or a fault", async () => {
  const fenced = (value) => `\n\`\`\`autoloop\n${JSON.stringify(value, null, 1)}\n\`\`\`\n`;
  const property = fc.property(
    fc.string(),
    fc.string({ unit: fc.constantFrom("`", "\n", "a", '"') }),
    fc.jsonValue(),
    (before, payload, other) => {
      const closing = fenced({ emit: [{ topic: "continue", payload }] });
      expect(readReceipt(before + closing).signals).toEqual([{ type: "emit", topic: "continue", payload }]);
      expect(readReceipt(`${closing}but not yet`).signals).toEqual([]);
      expect(readReceipt(fenced({ ask: [[other], 1] })).faults).toHaveLength(1);
    },
  );
  await fc.assert(property, SEEDED);
});

test("a log keeps the true ends of a stream of any length", async () => {
  const property = fc.property(fc.array(fc.integer({ min: 1, max: 300_000 }), { maxLength: 8 }), (sizes) => {
    const log = new CappedLog("/dev/null");
    const parts = sizes.map((size, at) => Buffer.alloc(size, `${at}abcdef`));
    const whole = parts.join("");
    for (const part of parts) log.write(part);
    for (const part of parts) part.fill(0);
    log.close();
    const [start, missing = 0, end = ""] = log.ends().split(/\n\[(\d+) bytes left out]\n/);
    expect(log.tail() === whole.slice(-(2 ** 18))).toBe(true);
    expect([whole.startsWith(start), whole.endsWith(end), start.length + Number(missing) + end.length]).toEqual([
      true,
      true,
      whole.length,
    ]);
  });
  await fc.assert(property, { ...SEEDED, numRuns: 100 });
});
