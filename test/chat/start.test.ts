/** What makes a task start quickly must change nothing else. */

import { execFileSync } from "node:child_process";
import { cpSync, globSync, mkdirSync, readdirSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import * as fc from "fast-check";
import { expect } from "vitest";
import * as light from "../../src/builtin/light-fetch.js";
import { findProgram } from "../../src/host/path.js";
import { test } from "../builtin/support.js";
import { CHECKOUT, until } from "../support/project.js";
import { mockService } from "../support/services.js";

const TASK = ["chat", "-t", "What is kept?", "--review", "off", "--sandbox", "off"];

test("the model is asked before the first checkpoint has its ref, but no tool acts", async ({ scripted }) => {
  const project = await scripted([{ shell: "git for-each-ref refs/autoloop" }, { text: "That." }]);
  const [bin, go] = [join(project.lab, "slow"), join(project.lab, "go")];
  mkdirSync(bin);
  const wait = `case "$*" in *update-ref*|*fast-import*) until [ -e ${go} ]; do sleep 0.02; done; sleep 0.2 ;; esac`;
  writeFileSync(join(bin, "git"), `#!/bin/sh\n${wait}\nexec ${findProgram("git", process.env)} "$@"\n`, {
    mode: 0o755,
  });
  const { done } = project.start(TASK, { env: { PATH: `${bin}:${project.env.PATH}` } });
  await until(() => project.model.requests.length);
  writeFileSync(go, "");
  expect(await done).toMatchObject({ code: 0 });
  expect(project.model.requests[1].results[0]).toContain("refs/autoloop/runs/");
});

test("a task that parks with a question sends it to the user's channel", async ({ scripted }) => {
  using slack = await mockService("slack");
  const project = await scripted([{ shell: "autoloop ask 'Which sign?' plus minus" }, { text: "Asked." }]);
  project.writeHome("config.json", JSON.stringify({ channels: { slack: slack.config } }));
  expect(await project.cli(...TASK)).toMatchObject({ code: 4 });
  expect(slack.texts()).toEqual([expect.stringContaining("Which sign?")]);
});

test("compiled code is kept, used, made again when V8 refuses it, and done without", ({ create }) => {
  const { lab, dir, env } = create();
  for (const name of ["main.cjs", "listing.cjs"]) cpSync(join(CHECKOUT, "dist", name), join(lab, name));
  const status = () =>
    execFileSync(process.execPath, [join(lab, "main.cjs"), "status"], {
      cwd: dir,
      env: { ...env, XDG_CACHE_HOME: "/dev/null" },
      encoding: "utf8",
    });
  const said = status();
  const cache = join(lab, "compiled", ...readdirSync(join(lab, "compiled")), "listing.cjs.status");
  const { ino } = statSync(cache);
  expect([status(), statSync(cache).ino]).toEqual([said, ino]);
  writeFileSync(cache, "damaged");
  expect(status()).toBe(said);
  expect(statSync(cache).size).toBeGreaterThan(10_000);
  rmSync(join(lab, "compiled"), { recursive: true });
  writeFileSync(join(lab, "compiled"), "");
  expect(status()).toBe(said);
});

test("so is that of a run, which changes V8's flags as it goes", async ({ create }) => {
  const project = create({ builder: ["date +%N > made; say Made."] });
  const copy = join(project.lab, "copy");
  for (const name of ["bin", "dist", "presets"])
    cpSync(join(CHECKOUT, name), join(copy, name), { recursive: true, filter: (path) => !path.endsWith("/compiled") });
  async function cacheAfterRun() {
    const args = project.runArgs("Make it", "--check", "true", "--review", "off");
    expect(await project.start(args, { program: join(copy, "bin/autoloop") }).done).toMatchObject({ code: 0 });
    return statSync(globSync(join(copy, "dist/compiled/*/driving.cjs.run"))[0]).ino;
  }
  expect(await cacheAfterRun()).toBe(await cacheAfterRun());
});

test("the light headers and response behave as Node's own", async () => {
  const name = fc.constantFrom("a", "A", "X-Key", "x-key", "b");
  const step = fc.tuple(fc.constantFrom("set", "append", "delete", "get", "has"), name, fc.string());
  await fc.assert(
    fc.property(fc.dictionary(name, fc.string()), fc.array(step), (start, steps) => {
      const [ours, nodes] = [new light.Headers(start), new Headers(start)];
      for (const [method, key, value] of steps) expect(ours[method](key, value)).toBe(nodes[method](key, value));
      expect(Object.fromEntries(new light.Headers(ours))).toEqual(Object.fromEntries(new Headers(nodes)));
    }),
    { seed: 1 },
  );
  const bytes = [...Buffer.from("naïve")].map((byte) => Uint8Array.of(byte));
  const response = new light.Response(ReadableStream.from(bytes), { status: 429 });
  expect([response.ok, await response.text()]).toEqual([false, "naïve"]);
});
