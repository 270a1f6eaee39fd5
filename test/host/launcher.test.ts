import { tmpdir } from "node:os";
import * as fc from "fast-check";
import { expect, onTestFinished, test } from "vitest";
import { Launcher } from "../../src/host/launcher.js";

test("arguments and variables stay text, and output and exit codes come back exactly", async () => {
  const launcher = new Launcher({ PATH: process.env.PATH });
  onTestFinished(() => launcher.close());
  const text = fc.string({ unit: fc.constantFrom(..."a '\"$`\\\n;*=é(#") });
  const property = fc.asyncProperty(text, text, fc.nat(255), async (argument, value, code) => {
    const script = 'printf %s "$1"; printf %s "$VALUE" >&2; exit $2';
    const finished = await launcher.run(["sh", "-c", script, "sh", argument, String(code)], tmpdir(), { VALUE: value });
    expect([finished.stdout.toString(), finished.stderr.toString(), finished.code]).toEqual([argument, value, code]);
  });
  await fc.assert(property, { seed: 20270102, numRuns: 200 });
  expect((await launcher.run(["head", "-c", "3000000", "/dev/zero"], "/", {})).stdout.length).toBe(3_000_000);
  expect((await launcher.run(["printenv", "VALUE"], "/", {})).code).toBe(1);
  expect((await launcher.run(["true"], "/no/such/folder", {})).code).toBe(127);
});
