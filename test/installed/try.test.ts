/** `try`, and a rule's agent, on the real agent CLIs with a scripted model. */
import { describe, expect } from "vitest";
import { block, hubFor } from "../hub/jobs-support.js";
import { needs, test } from "../support/project.js";
import { realClisInstalled, setUpRealCli } from "../support/real-clis.js";
import { startScriptedModel } from "../support/scripted-model.js";

const QUESTION = { title: "Which colour?", text: "", options: ["Blue", "Green"] };

describe.each(["claude", "codex"] as const)("%s", (name) => {
  async function withModel(project, skip, replies) {
    needs(skip, "the agent CLIs in test/clis", realClisInstalled);
    const model = await startScriptedModel(replies);
    const cli = setUpRealCli(name, project.env.HOME, model.url);
    Object.assign(project.env, cli.env, { PATH: `${cli.bin}:${project.env.PATH}` });
    return { requests: () => model.requests.map(({ body }) => body), [Symbol.asyncDispose]: model.close };
  }

  test("try asks, exits, and resumes the same conversation", async ({ create, skip }) => {
    const project = create();
    const replies = [
      { shell: "autoloop ask 'Which colour?' Blue Green" },
      { text: "I have asked." },
      { text: "Green." },
    ];
    await using model = await withModel(project, skip, replies);
    expect((await project.cli("try")).stdout).toContain("autoloop answer 1");
    expect(await project.json("answer", "1", "2")).toMatchObject({ outcome: "unverified", iterations: 2 });
    expect(model.requests().at(-1)).toMatch(/I have asked\..*Answer: Green/s);
  });

  test("so it does through a hub, where a read-only agent reads its context and cannot write", async ({
    create,
    skip,
  }) => {
    const project = create();
    const read = (path: string) =>
      name === "claude" ? { tool: { name: "Read", input: { file_path: path } } } : { shell: `touch made; cat ${path}` };
    const replies = [
      { text: `I have asked.\n${block({ ask: [QUESTION] })}` },
      (body: string) => read([...body.matchAll(/\/[^\s"]+context\.json/g)].at(-1)[0]),
      { text: "Green it is." },
    ];
    await using model = await withModel(project, skip, ({ body }) => {
      const reply = replies.shift();
      return typeof reply === "function" ? reply(body) : reply;
    });
    const hub = await hubFor(project, {
      agent: { use: name, command: undefined, access: "read", effort: "high", tier: "flex" },
      rules: [{ when: { source: "local", types: ["try.start"] } }],
    });
    expect((await project.cli("try")).stdout).toContain("autoloop answer 1");
    await project.cli("answer", "1", "2");
    await hub.shows(/Round 2 of work: done\. Green it is/);
    expect(model.requests().at(-1)).toMatch(/I have asked\..*chosen[\\": ]+Green/s);
    expect(model.requests().at(-1)).toMatch(/"effort":"high"/);
    expect(project.read("made")).toBeNull();
    const { runs, spending } = await project.json("status");
    expect(runs.map(({ usage }) => usage.output)).toEqual([40, 20]);
    expect(spending.today.cost).toBeGreaterThan(0);
  });
});
