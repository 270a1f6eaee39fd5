import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { CHECKOUT, test } from "../support/project.js";

const EXAMPLES = join(CHECKOUT, "examples");

const PRINTS = {
  "goal.sh": /\nVERIFIED.*\n\+export const slug.*toLowerCase.*autoloop rewind/s,
  "chain.sh": /\nVERIFIED +The chain finished its 2 steps.*qa-report\.md/s,
  "plan.sh": /\nVERIFIED.*2 landed.*\[x\] Make slugs.*\[x\] Write a README/s,
  "hub.sh": /Go ahead\?.*\nVERIFIED +fix: Slugs keep their capitals/s,
  "sdk.sh": /^baseline check: failed\n.*check: passed\nverified \[ 'slug\.js' \]\n$/s,
};

test.for(Object.entries(PRINTS))("examples/%s", async ([script, prints], { create }) => {
  const { code, stdout, stderr } = await create().start([join(EXAMPLES, script)], { program: "sh" }).done;
  expect(code, stdout + stderr).toBe(0);
  expect(stdout).toMatch(prints);
});

test("every example is run here, and listed", () => {
  const scripts = readdirSync(EXAMPLES).filter((name) => /^(?!agent|scratch).*\.sh$/.test(name));
  expect(scripts.sort()).toEqual(Object.keys(PRINTS).sort());
  for (const name of scripts) expect(readFileSync(join(EXAMPLES, "README.md"), "utf8")).toContain(`(${name})`);
});
