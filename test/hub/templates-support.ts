/** A project with a template installed by its command, and the services that the templates speak to. */
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { readFileSync, renameSync, writeFileSync } from "node:fs";
import { createServer, type RequestListener } from "node:http";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { expect } from "vitest";
import { withGitHub } from "../presets/github.js";
import { up, writeHome } from "../support/hub.js";
import { until } from "../support/project.js";

/** A schedule that does not fire during a test, so that each poll is one that the test asked for. */
export const NOT_NOW = `cron=0 0 1 ${((new Date().getMonth() + 6) % 12) + 1} *`;

export const add = (project, name: string, ...settings: string[]) =>
  project.cli("rules", "add", name, "--agent", project.agent, ...settings.flatMap((setting) => ["--set", setting]));

export async function installed(project, name: string, ...settings: string[]) {
  expect(await add(project, name, ...settings)).toMatchObject({ code: 0 });
  const hub = await up(project);
  const headers = { authorization: `Bearer ${new URL(hub.link).searchParams.get("token")}` };
  const state = async () => (await fetch(`${hub.url}/v1/state`, { headers })).json();
  /** Waits until each round that is left awaits an approval or a later retry. */
  const settled = () =>
    until(async () => {
      const seen = await state();
      const isQuiet = seen.active.every(({ state, dueAt }) => state === "queued" && (!dueAt || dueAt > seen.now));
      if (!isQuiet) await sleep(100);
      return isQuiet && (await state()).seq === seen.seq && seen;
    }, "the hub to settle");
  const after = async (...args: string[]) => {
    expect(await project.cli(...args)).toMatchObject({ code: 0 });
    return settled();
  };
  return {
    ...hub,
    settled,
    after,
    run: (rule: string, ...flags: string[]) => after("rules", "run", `project-${rule}`, ...flags),
    approve: (card) => after("answer", String(card.id), "1"),
    reject: (card) => after("answer", String(card.id), "2"),
    /** As an outside system that holds a key of that source. */
    async sender(source: string) {
      const { key } = await project.json("key", "new", "source", source);
      return async (event: object) => {
        const request = { method: "POST", headers: { authorization: `Bearer ${key}` }, body: JSON.stringify(event) };
        expect((await fetch(`${hub.url}/v1/events`, request)).status).toBe(200);
        return settled();
      };
    },
  };
}

let labellings = 0;
export const label = (name: string, by = "maintainer") => ({ id: ++labellings, name, by });

export const issue = (number: number, more: object = {}) => ({
  ...{ number, title: `add is wrong (${number})`, body: "2 + 3 gives -1", state: "open", labels: [] },
  ...{ created_at: "2999-01-01T00:00:00Z", updated_at: "2999-01-01T00:00:00Z", author_association: "MEMBER" },
  html_url: `https://github.example/acme/adder/issues/${number}`,
  ...more,
});

/** The repository acme/adder, whose URL git turns into that of a bare folder. The project stays on `main`. */
export function onGitHub(project, issues: object[]) {
  const { lab, git } = project;
  const remote = withGitHub(project);
  git("push", "--quiet", "origin", "feature");
  git("switch", "--quiet", "main");
  git("remote", "set-url", "origin", "https://github.example/acme/adder.git");
  git("config", `url.${lab}/remote.git.insteadOf`, "https://github.example/acme/adder.git");
  renameSync(join(lab, "bin/gh"), join(lab, "bin/gh-pr"));
  const api = `"${process.execPath}" "${import.meta.dirname}/templates-gh.js"`;
  writeFileSync(join(lab, "gh.sh"), `#!/bin/sh\n[ "$1" = api ] && exec ${api} "$@"\nexec "$LAB/bin/gh-pr" "$@"\n`);
  execFileSync("install", ["-m", "755", join(lab, "gh.sh"), join(lab, "bin/gh")]);
  const file = join(lab, "github.json");
  writeFileSync(file, JSON.stringify({ issues, statuses: [], runs: [] }));
  const world = () => JSON.parse(readFileSync(file, "utf8"));
  return {
    ...remote,
    world,
    set: (change: object) => writeFileSync(file, JSON.stringify({ ...world(), ...change })),
    branches: () => git("-C", `${lab}/remote.git`, "branch", "--list", "autoloop/*", "--format=%(refname:short)"),
  };
}

export async function website(listener: RequestListener) {
  const server = createServer(listener).listen(0, "127.0.0.1").unref();
  await once(server, "listening");
  return `http://127.0.0.1:${server.address().port}`;
}

/** Runs a script as a rule would, and reads its last message. */
export async function script(project, args: string[], context: object = {}) {
  writeHome(project, "context.json", { events: [], answers: [], timers: [], waiting: [], open: [], ...context });
  const { stdout } = await project.start(args, { env: { AGENT_AUTOLOOP_CONTEXT: `${project.home}/context.json` } })
    .done;
  const [line, , receipt] = stdout.split("\n");
  return { line, ...JSON.parse(receipt) };
}
