import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { CHECKOUT, test } from "../support/project.js";

const page = readFileSync(join(CHECKOUT, "docs/writing-a-preset.md"), "utf8");

test("the page's example does what the page says", async ({ create }) => {
  const saved = [...page.matchAll(/Save this as `(.+)`:\n\n```\w+\n([^`]+)```/g)];
  const project = create({ files: Object.fromEntries(saved.map(([, path, text]) => [path, text])) });
  const commands = /```sh\n([^`]+)```/.exec(page)[1];
  const env = { PATH: `${CHECKOUT}/bin:${project.env.PATH}` };
  const { code, stdout, stderr } = await project.start(["-ec", commands], { program: "sh", env }).done;
  expect(code, stderr).toBe(0);
  expect(stdout).toMatch(/Your role: tester.*must fail, and does not/s);
  const [{ run_id }] = await project.json("loops", "--all");
  expect(await project.json("loops", "show", run_id)).toMatchObject({ outcome: "verified", iteration: 3 });
  expect((await project.json("inspect", "topology", saved[0][1])).warnings).toEqual([]);
});
