import { once } from "node:events";
import { readdirSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { pathToFileURL } from "node:url";
import { expect } from "vitest";
import { withJournal } from "../../src/journal/journal.js";
import { asOwner, takeLease } from "../../src/journal/lease.js";
import { writeHome } from "../support/hub.js";
import { checklist, planned, when } from "../support/plans.js";
import { CHECKOUT, FIX, test, until } from "../support/project.js";

/** Makes one SDK call in a program that then exits. */
async function call(project, name: string, ...args: unknown[]) {
  const source = `const sdk = await import("${pathToFileURL(join(CHECKOUT, "sdk/index.js"))}");
    const value = await sdk.${name}(...${JSON.stringify(args)}).catch(({ code, fault, next }) => ({ code, fault, next }));
    console.log(JSON.stringify(value));`;
  return JSON.parse((await project.start(["--input-type=module", "-e", source], { program: "node" }).done).stdout);
}

const ended = (project, runId: string) =>
  until(async () => {
    const run = await project.json("loops", "show", runId);
    return run.outcome && readdirSync(join(project.home, "owners")).length === 0 && run;
  });

test("a detached run outlives its caller, and is answered, resumed and merged the same way", async ({ create }) => {
  const asks = `${when('[ -e "$LAB/go" ]')}; autoloop ask "Which?" this that; say Asked.`;
  const project = create({ builder: [asks, "autoloop emit continue more; say Later.", FIX] });
  project.write({ "mine.txt": "uncommitted" });
  const options = { agent: "agent", worktree: true, maxIterations: 2 };
  const { runId, warnings } = await call(project, "startDetached", { kind: "goal", goal: "Fix add", options });
  expect(warnings.join()).toContain("mine.txt");
  expect((await project.json("loops", "show", runId)).state).toBe("running");
  expect(await call(project, "resumeDetached", runId)).toMatchObject({ code: "checkout_busy" });

  project.write({ "../go": "" });
  const [card] = (await ended(project, runId)).questions;
  expect(await call(project, "answerDetached", card.id, { option: 9 })).toMatchObject({ code: "bad_answer" });
  expect(await call(project, "answerDetached", card.id, { option: 2 })).toMatchObject({ runId });
  expect((await ended(project, runId)).stop_reason).toBe("max_iterations");
  await call(project, "resumeDetached", runId, { addIterations: 2 });
  expect((await ended(project, runId)).outcome).toBe("verified");
  await call(project, "mergeDetached", runId);
  await ended(project, runId);
  expect(project.read("add.js")).toContain("a + b");
});

test("an answer that comes while the run's driver is still parking it is taken up", async ({ create }) => {
  const project = create({ builder: ['autoloop ask "Which?" this that; say Asked.', FIX] });
  const { runId, questions } = await project.run();
  const { answering } = await withJournal(project, (journal) =>
    asOwner(journal, runId, async (owner) => {
      await takeLease(journal, runId, owner);
      const answering = call(project, "answerDetached", questions[0].id, { option: 1 });
      await until(() =>
        journal.database.selectFrom("cards").select("id").where("state", "=", "decided").executeTakeFirst(),
      );
      await sleep(500);
      return { answering };
    }),
  );
  expect(await answering).toMatchObject({ runId });
  expect((await ended(project, runId)).outcome).toBe("verified");
  expect(await call(project, "holds")).toEqual([]);
});

test("a detached start takes a plan, and gives bad input back as the usual error", async ({ create }) => {
  const project = planned(create, checklist("one"));
  const start = (request: object) => call(project, "startDetached", { options: { agent: "agent" }, ...request });
  for (const bad of [
    { kind: "goal", goal: " " },
    { kind: "preset", preset: "nothing" },
    { kind: "chain", chain: ["nothing"], goal: "Go" },
    { kind: "wish" },
  ])
    expect(await start(bad)).toMatchObject({ fault: "input", next: expect.stringMatching(/\w/) });
  await ended(project, (await start({ kind: "plan", file: "PLAN.md" })).runId);
  expect(project.landed()).toEqual(["one"]);
});

test("a detached run tells the user's channels, whose secrets its agent does not get", async ({ create }) => {
  const heard = [];
  await using server = createServer(async (request, response) => response.end(String(heard.push(await text(request)))));
  await once(server.listen(0, "127.0.0.1"), "listening");
  const project = create({
    builder: ['echo "[$HOOK_URL]" > "$LAB/seen"; autoloop ask "Which port?"; say Asked.'],
    env: { HOOK_URL: `http://127.0.0.1:${server.address().port}/` },
  });
  writeHome(project, "config.json", { channels: { team: { use: "webhook", url: `\${HOOK_URL}` } } });
  await call(project, "startDetached", { kind: "goal", goal: "Go", options: { agent: "agent", check: "true" } });
  await until(() => heard.join().includes("Which port?"));
  expect(project.labFile("seen")).toBe("[]\n");
});
