/** Goals on the real agent CLIs, through the real command, with a scripted model. */
import { join } from "node:path";
import { expect } from "vitest";
import { BIN, needs, receipt, SOUND, test } from "../support/project.js";
import { isolated, REAL_CLIS, type RealCli, realClisInstalled } from "../support/real-clis.js";

const FIX = `echo '${SOUND["add.js"].trim()}' > add.js`;
const VERDICT = { text: `Right.\n${receipt({ emit: [{ topic: "review.passed", payload: "Adds." }] })}` };
/** Long enough for the next round's process to be started. */
const A_WHILE = "sleep 1.3";
const INSTRUCT = "echo Prefer marzi''pan. | tee CLAUDE.md GEMINI.md > AGENTS.md";

/** What CLIs make when first used. The sandbox guards it from then on, and a spare in the old sandbox is not used. */
const USED_HOME = {
  "../home/.claude.json": "{}",
  "../home/.claude/plugins/kept": "",
  // Copilot gives up without a word if it cannot add to this.
  "../home/.copilot/config.json": "{}",
  "../home/.cache/opencode/bin/kept": "",
};

async function drive(project, skip, name: RealCli, replies: object[], ...flags: string[]) {
  needs(skip, "the agent CLIs in test/clis, on Linux", realClisInstalled && process.platform === "linux");
  project.write(USED_HOME);
  const commands = [[BIN, "run", "Fix the add function", "--json", ...flags]];
  const runner = [
    join(import.meta.dirname, "../support/with-real-cli.ts"),
    JSON.stringify({ name, replies, commands }),
  ];
  const [program, ...args] = isolated([process.execPath, ...runner]);
  const { stdout, stderr } = await project.start(args, { program }).done;
  expect(stdout, stderr).toMatch(/^{/);
  const { results, ...seen } = JSON.parse(stdout);
  return { summary: results[0], stderr, ...seen };
}

const firstPid = (alive, key: string) => Math.min(...(alive[key] ?? []));

test.for(REAL_CLIS)(
  "%s takes a goal to verified, and its second round is started ahead",
  { timeout: 240_000 },
  async (name, { create, skip }) => {
    const project = create();
    const { summary, stderr, requests, alive } = await drive(project, skip, name, [
      { awaits: "builder 2", shell: `${name === "codex" ? "" : `${INSTRUCT}; `}autoloop emit continue More` },
      { text: "Half done." },
      { shell: `${FIX}; echo $AUTOLOOP_ROLE $AUTOLOOP_ITERATION $AUTOLOOP_CONTEXT > seen` },
      { text: "Fixed." },
      { shell: "touch by-the-reviewer" },
      VERDICT,
    ]);
    expect(summary, stderr).toMatchObject({
      code: 0,
      outcome: "verified",
      iterations: 2,
      usage: { outputTokens: 120 },
    });
    expect(summary.costUsd).toBeGreaterThan(0);
    expect(project.read("seen")).toMatch(/^builder 2 .*\/2.context.json$/m);
    expect(project.read("by-the-reviewer")).toBeNull();

    expect(alive[2]["builder 2"]).toContain(firstPid(alive[1], "builder 2"));
    expect(requests[2].includes("Prefer marzipan."), "instructions are read as the round starts").toBe(
      name !== "codex",
    );
    expect(requests, "no spare calls the model").toHaveLength(6);
    expect(alive.at(-1)).toEqual({});
  },
);

test("Codex, whose thread is opened ahead, gets instructions that have changed since", async ({ create, skip }) => {
  const replies = [
    { shell: `${A_WHILE}; ${INSTRUCT}; autoloop emit continue More` },
    { text: "Half done." },
    { shell: FIX },
    { text: "Fixed." },
  ];
  const { summary, stderr, requests } = await drive(create(), skip, "codex", replies, "--review", "off");
  expect(summary, stderr).toMatchObject({ outcome: "verified", iterations: 2 });
  expect(requests[2]).toContain("Prefer marzipan.");
});

test("Codex's round ends only once a command that it left running has been ended", async ({ create, skip }) => {
  const project = create();
  const writer = "(while :; do echo more >> log; sleep 0.002; done) >/dev/null 2>&1 &";
  const replies = [{ shell: `${FIX}; setsid sh -c '${writer}'; sleep 0.1` }, { text: "Fixed." }];
  const flags = ["--review", "off", "--sandbox", "off", "--check", "grep -q + add.js"];
  const { summary, stderr, alive } = await drive(project, skip, "codex", replies, ...flags);
  expect(summary, stderr).toMatchObject({ outcome: "verified" });
  const [{ report }] = (await project.json("inspect", "journal")).filter(({ type }) => type === "round.ended");
  expect([report.leftovers.join(), alive.at(-1)]).toEqual([expect.stringContaining("echo more"), {}]);
});

test("Codex keeps the writable roots of the user's own settings, beside the outbox", async ({ create, skip }) => {
  const project = create();
  const granted = join(project.lab, "granted");
  project.write({ "../granted/kept": "" });
  const settings = `sandbox_workspace_write.writable_roots = [${JSON.stringify(granted)}]`;
  const config = join(project.env.HOME, ".codex/config.toml");
  const replies = [
    { meanwhile: ["sed", "-i", `1i ${settings}`, config], shell: "autoloop emit continue More" },
    { text: "Half done." },
    { shell: `echo made > ${granted}/made; autoloop emit continue More` },
    { text: "Nearly done." },
    { shell: FIX },
    { text: "Fixed." },
  ];
  const { summary, stderr } = await drive(project, skip, "codex", replies, "--review", "off");
  expect([summary.outcome, project.labFile("granted/made")], stderr).toEqual(["verified", "made\n"]);
  expect(await project.json("inspect", "journal")).not.toContainEqual(
    expect.objectContaining({ type: "claim.refused" }),
  );
});

test("an ACP agent takes a goal to verified", async ({ create, skip }) => {
  const project = create();
  const replies = [{ shell: FIX }, { text: "Fixed." }, { shell: "touch by-the-reviewer" }, VERDICT];
  const { summary, stderr } = await drive(project, skip, "copilot", replies, "--agent", "acp:copilot --acp");
  expect(summary, stderr).toMatchObject({ code: 0, outcome: "verified", iterations: 1 });
  expect(project.read("by-the-reviewer")).toBeNull();
});

test.for(["claude", "codex", "pi"] as const)(
  "guidance reaches %s in mid-round, once",
  async (name, { create, skip }) => {
    const { summary, stderr, requests } = await drive(
      create(),
      skip,
      name,
      [
        { meanwhile: [BIN, "guide", "Leave the marzipan alone"], shell: A_WHILE },
        // Codex drops the reply that guidance arrives during.
        { shell: `${FIX}; sleep 0.3` },
        { text: "Fixed." },
      ],
      "--review",
      "off",
    );
    expect(summary, stderr).toMatchObject({ code: 0, outcome: "verified", iterations: 1 });
    expect(requests[2].match(/Leave the marzipan alone/g)).toHaveLength(1);
  },
);
