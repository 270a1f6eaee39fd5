/** Agent Autoloop's own minimal run, with files as its users write them. */
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { roundsDone, up, writeHome } from "../support/hub.js";
import { test } from "../support/project.js";

const SCRIPT = `import { readFileSync, writeFileSync } from "node:fs";
const { answers } = JSON.parse(readFileSync(process.env.AGENT_AUTOLOOP_CONTEXT, "utf8"));
if (answers.length === 0) {
  const ask = [{ title: "Publish the draft?", text: "It has been reviewed.", options: ["Keep", "Publish"] }];
  console.log("待你处理：publish or not\\n\`\`\`agent-autoloop\\n" + JSON.stringify({ ask }) + "\\n\`\`\`");
} else {
  writeFileSync("decision.json", JSON.stringify({ round: process.env.AGENT_AUTOLOOP_RUN, ...answers[0] }));
  console.log("Recorded the decision");
}
`;

test("check, up, emit, status, answer and why, with a script written for Agent Autoloop", async ({ create }) => {
  const project = create({ files: { "review.mjs": SCRIPT }, git: "none" });
  project.env.AGENT_AUTOLOOP_HOME = project.home;
  writeHome(project, "config.json", {
    url: "http://127.0.0.1:0",
    hub: { listen: "127.0.0.1:0" },
    worker: { name: "my-computer", key: "w".repeat(43) },
    source: { name: "local", key: "s".repeat(43) },
    owner: "o".repeat(43),
  });
  writeHome(project, "rules.json", {
    sources: { local: { name: "本机" } },
    agents: { script: { name: "脚本", worker: "my-computer", use: "command", command: ["node", "review.mjs"] } },
    rules: [{ name: "审阅草稿", when: { source: "local", types: ["demo.review"] }, to: "script", cwd: project.dir }],
  });
  const says = async (...args: string[]) => {
    const { code, stdout, stderr } = await project.cli(...args);
    expect({ code, stderr }).toEqual({ code: 0, stderr: "" });
    return stdout;
  };

  await says("check");
  const hub = await up(project, { args: [] });
  expect(await says("emit", "demo.review", "--dry-run")).toContain("审阅草稿");
  expect(await project.json("status")).toMatchObject({ runs: [], unrouted: [] });
  expect(await says("emit", "demo.review")).toContain("审阅草稿");

  expect(await roundsDone(project, 1)).toMatchObject({
    cards: [{ id: 1, title: "Publish the draft?", options: ["Keep", "Publish"] }],
    totals: { running: 0, queued: 0, done: 1 },
  });
  expect(await says("status")).toMatch(/^1 waiting on you · 0 running · 0 queued · 1 done/);

  await says("answer", "1", "2");
  expect(await roundsDone(project, 2)).toMatchObject({ cards: [], totals: { running: 0, queued: 0, done: 2 } });
  const decision = JSON.parse(readFileSync(join(project.dir, "decision.json"), "utf8"));
  expect(decision).toMatchObject({ round: "2", card: 1, choice: 1, chosen: "Publish" });
  expect(await says("status")).toMatch(/^0 waiting on you · 0 running · 0 queued · 2 done.*\n.*not reported/);
  expect(await says("why", "2")).toMatch(
    /demo\.review.*Card 1 asked.*answered by owner: Publish.*Event card\.answered.*Round 2 ended as done: Recorded/s,
  );
  expect(await hub.stop()).toMatchObject({ code: 0, stderr: "" });
});
