/** Processes that are started before their round. A script in Copilot's npm package passes for Copilot itself. */
import { mkdirSync, renameSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { addedSince } from "../../src/engine/guidance.js";
import { APPROVE, FIX, flat, isRunning, test, until } from "../support/project.js";

/** It notes each start, and each round that it then serves. Its first line may take START_UP seconds. */
const COPILOT = `#!/bin/sh
echo "$AUTOLOOP_ROLE.$AUTOLOOP_ITERATION $$" >> "$LAB/starts"
prompt=$(cat); [ -n "$prompt" ] || exit 1
echo "$AUTOLOOP_ROLE.$AUTOLOOP_ITERATION $$" >> "$LAB/served"
if [ -n "$START_UP" ]; then sleep "$START_UP"; cp "$LAB/starts" "$LAB/meanwhile.$AUTOLOOP_ITERATION"; fi
echo '{"type":"session.tools_updated"}'
echo "$prompt" | "$LAB/bin/agent" >&2
echo '{"type":"assistant.message","data":{"content":"Done."}}'
echo '{"type":"result","exitCode":0}'
`;
const AWAIT_SPARE = 'until grep -q builder.2 "$LAB/starts"; do sleep 0.05; done';
const MORE = "autoloop emit continue More";

function withCopilot(create, builder: string[], { isGenuine = true, env = {} } = {}) {
  const project = create({ builder, reviewer: [APPROVE], env });
  const folder = join(project.lab, isGenuine ? "node_modules/@github/copilot" : "mine");
  mkdirSync(folder, { recursive: true });
  project.write({ "../copilot.sh": COPILOT, "../package.json": '{"name": "@github/copilot", "version": "1.0.0"}' });
  renameSync(join(project.lab, "package.json"), join(folder, "package.json"));
  symlinkSync(join(folder, "copilot"), join(project.lab, "bin/copilot"));
  const pids = (file: string, round: string) =>
    (project.labFile(file)?.match(/.+/g) ?? []).flatMap((line) => (line.startsWith(round) ? line.split(" ")[1] : []));
  async function launch(...flags: string[]) {
    await project.start(["-m", "755", "../copilot.sh", join(folder, "copilot")], { program: "install" }).done;
    return project.start(["run", "Fix add", "--agent", "copilot", "--sandbox", "off", "--json", ...flags]);
  }
  return { project, pids, launch, run: async (...flags: string[]) => flat((await launch(...flags)).done) };
}

test("the spare serves its round, and what that round leaves behind is ended", async ({ create }) => {
  const stray = 'setsid sleep 300 > /dev/null 2>&1 & echo $! > "$LAB/stray"';
  const { project, pids, run } = withCopilot(create, [`${AWAIT_SPARE}; ${MORE}`, `${stray}\n${FIX}`]);
  expect(await run()).toMatchObject({ outcome: "verified", iterations: 2 });
  expect(pids("served", "builder.2")).toEqual(pids("starts", "builder.2"));
  expect([project.labFile("stray"), ...pids("starts", "")].filter(isRunning)).toEqual([]);
});

test("no spare starts while the round's own process is starting", async ({ create }) => {
  const { project, pids, run } = withCopilot(create, [`${AWAIT_SPARE}; ${MORE}`, FIX], { env: { START_UP: "1.5" } });
  expect(await run("--review", "off")).toMatchObject({ outcome: "verified", iterations: 2 });
  expect(project.labFile("meanwhile.1")).toMatch(/^builder.1 \d+\n$/);
  expect(pids("served", "builder.2")).toEqual(pids("starts", "builder.2"));
});

test("a spare is not used once its settings have changed", async ({ create }) => {
  const { pids, run } = withCopilot(create, [`${AWAIT_SPARE}; touch .mcp.json; ${MORE}`, FIX]);
  expect(await run()).toMatchObject({ outcome: "verified", iterations: 2 });
  expect(pids("served", "builder.2")).toEqual([pids("starts", "builder.2")[1]]);
});

test.for([
  ["a script of the CLI's name", { isGenuine: false }, []],
  ["a CLI with arguments of the user's", {}, ["--agent-arg=--banner"]],
  ["AUTOLOOP_START_AHEAD=0", { env: { AUTOLOOP_START_AHEAD: "0" } }, []],
] as const)("%s is started once for each round", async ([, options, flags], { create }) => {
  const { project, run } = withCopilot(create, [MORE, `sleep 0.4\n${FIX}`], options);
  expect(await run(...flags)).toMatchObject({ outcome: "verified", iterations: 2 });
  expect(project.labFile("starts")).toBe(project.labFile("served"));
});

test("a run that waits for an answer keeps no spare", async ({ create }) => {
  const { pids, run } = withCopilot(create, [`${AWAIT_SPARE}; autoloop ask 'Which?' a b`]);
  expect(await run()).toMatchObject({ outcome: "waiting" });
  expect(pids("starts", "").filter(isRunning)).toEqual([]);
});

test("a spare does not outlive an engine that is killed, nor serve a round", async ({ create }) => {
  const { pids, launch } = withCopilot(create, ["sleep 300"]);
  const { child } = await launch();
  await until(() => pids("starts", "builder.2")[0]);
  child.kill("SIGKILL");
  await until(() => !pids("starts", "").some(isRunning));
  expect(pids("served", "builder.2")).toEqual([]);
});

test.for([
  ["", "a b", "a b"],
  ["a b", "a b", ""],
  ["a", "a a", "a"],
  ["a b c", "c d e", "d e"],
  ["a b", "c d", "c d"],
])("guidance that was %j and is %j has gained %j", ([before, now, added]) => {
  const words = (text: string) => text.split(" ").filter(Boolean);
  expect(addedSince(words(before), words(now))).toEqual(words(added));
});
