import { join } from "node:path";
import { expect } from "vitest";
import { BIN, needs, test } from "../support/project.js";
import { realClisInstalled } from "../support/real-clis.js";

test.for(["claude", "codex"])(
  "try asks, exits and resumes one conversation on the real %s",
  async (name, { create, skip }) => {
    needs(skip, "the agent CLIs in test/clis", realClisInstalled);
    const replies = [
      { shell: "autoloop ask 'Which colour do you like?' Blue Green" },
      { text: "I have asked, and remember the word marzipan." },
      { text: "You like Green." },
    ];
    const commands = [
      [BIN, "try", "--agent", name, "--json"],
      [BIN, "answer", "1", "2", "--json"],
    ];
    const runner = [
      join(import.meta.dirname, "../support/with-real-cli.ts"),
      JSON.stringify({ name, replies, commands }),
    ];
    const { stdout, stderr } = await create().start(runner, { program: process.execPath }).done;
    expect(stdout, stderr).toMatch(/^{/);
    const { results, requests } = JSON.parse(stdout);
    expect(results, stderr).toMatchObject([
      { code: 0, outcome: "waiting", questions: [{ id: 1, options: ["Blue", "Green"] }] },
      { code: 0, outcome: "unverified", iterations: 2 },
    ]);
    expect(requests.at(-1)).toMatch(/marzipan.*Answer: Green/s);
  },
);
