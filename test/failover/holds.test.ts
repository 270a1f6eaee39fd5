import { describe, expect } from "vitest";
import { hubFor } from "../hub/jobs-support.js";
import { roundsDone, statusWhen } from "../support/hub.js";
import { FIX, flat, until } from "../support/project.js";
import { test } from "../support/quick-check.js";
import { backupFor, claudeLimited, LOGGED_OUT, limited, MEND } from "./support.js";

/** A run that meets the limit, and is stopped while it waits. */
async function findLimit(project) {
  const first = project.launch();
  await until(() => first.seen.stderr.includes("waiting"));
  first.child.kill("SIGTERM");
  await first.done;
}

test("a limit holds a run in another process, shows in `status`, and ends when a person lifts it", async ({
  create,
}) => {
  const project = create({ as: "claude", builder: [claudeLimited(), FIX] });
  await findLimit(project);
  const second = project.launch("--model", "other");
  await until(() => second.seen.stderr.includes("waiting"));
  expect(project.calls()).toBe(1);
  expect((await project.json("status")).holds).toMatchObject([{ agent: "claude", cause: "usage_limit" }]);
  expect((await project.cli("status")).stdout).toMatch(/claude is at its usage limit.*autoloop holds lift/s);
  expect(await project.cli("holds", "lift", "codex")).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("These are: claude"),
  });
  expect(await project.json("holds", "lift", "claude")).toHaveLength(1);
  expect(await flat(second.done)).toMatchObject({ outcome: "verified" });
  expect(await project.json("holds")).toEqual([]);
});

test("twin: another account, and another command, are not held", async ({ create }) => {
  const project = create({ as: "claude", builder: [claudeLimited(), FIX] });
  await findLimit(project);
  const env = { ANTHROPIC_API_KEY: "another-account" };
  expect(await project.start(project.runArgs("Fix it"), { env }).done).toMatchObject({ code: 0 });
  expect(await project.run("--agent", backupFor(project))).toMatchObject({ code: 0 });
});

test("a lost login holds no run that has nobody else to turn to, and an agent cannot lift a hold", async ({
  create,
}) => {
  const project = create({ builder: [LOGGED_OUT, LOGGED_OUT, FIX] });
  await project.run("--fallback", backupFor(project, `autoloop holds lift 2> "$LAB/refused"\n${MEND}echo Mended.`));
  expect(project.labFile("refused")).toContain("An agent cannot");
  expect(await project.json("holds")).toMatchObject([{ cause: "login" }]);
  expect(await project.run()).toMatchObject({ code: 0 });
});

describe("in the hub", () => {
  const withBackup = (project, work?: string) => ({
    agents: {
      agent: { name: "Agent", use: "command", command: [project.agent] },
      backup: { name: "Backup", use: "command", command: [backupFor(project, work)] },
    },
  });

  test("a job waits, with no call, for a limit that a run has found", async ({ create }) => {
    const project = create({ as: "claude", builder: [claudeLimited(), "say Done."] });
    await findLimit(project);
    const hub = await hubFor(project);
    await hub.send("ping");
    await statusWhen(project, ({ agents }) => agents[0].limitedUntil);
    expect(project.calls()).toBe(1);
    await project.cli("holds", "lift");
    await roundsDone(project, 1);
    expect(project.calls()).toBe(2);
  });

  test("a plain rule's jobs go to its fallback", async ({ create }) => {
    const project = create({ builder: [limited()] });
    const hub = await hubFor(project, { rules: [{ fallback: "backup" }], top: withBackup(project) });
    for (const jobs of [1, 2]) {
      await hub.send("ping");
      await roundsDone(project, jobs);
    }
    expect([project.calls(), project.calls("backup")]).toEqual([1, 2]);
    expect(await hub.cards()).toMatchObject([{ text: expect.stringContaining("goes to backup") }]);
  });

  test("a rule's verified work goes to its fallback, comes back, and has its own reviewer", async ({ create }) => {
    const project = create({ builder: [limited(), FIX] });
    const top = withBackup(
      project,
      'touch half; until [ -e "$LAB/go" ]; do sleep 0.05; done; autoloop emit continue rest',
    );
    const hub = await hubFor(project, { rules: [{ fallback: ["backup"], reviewer: "backup", check: true }], top });
    await hub.send("ping");
    await until(() => project.calls("backup") === 1);
    await project.cli("holds", "lift");
    project.write({ "../go": "" });
    const { runs } = await statusWhen(project, ({ totals }) => totals.done === 1);
    expect(runs).toMatchObject([{ outcome: "verified" }]);
    expect([project.calls(), project.calls("backup"), project.calls("reviewer")]).toEqual([2, 2, 0]);
  });
});
