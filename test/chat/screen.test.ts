import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { FIX_ADD, KEY, reviewed, test } from "../builtin/support.js";
import { SOUND, until } from "../support/project.js";
import { terminal } from "../support/terminal.js";

/** Afterwards it prints whether the terminal is as it was. */
async function open(project, { skip, onTestFinished }, flags = "", ready = /context \d/) {
  const restored = `[ "$(stty -g)" = "$before" ] && echo restored; (exit $code)`;
  const line = `before=$(stty -g); sh -c 'echo $$ > "$LAB/pid"; exec "$BIN" chat ${flags}'; code=$?; ${restored}`;
  const tty = terminal(project, { skip, onTestFinished }, line, { columns: 80, rows: 70 });
  await tty.shows(ready);
  const enter = async (text: string, then: RegExp) => {
    await until(() => !tty.screen().includes("Ctrl+C stops"));
    tty.type("-l", `\x1b[200~${text}\x1b[201~`);
    tty.type("Enter");
    await tty.shows(then);
  };
  return { ...tty, enter };
}

test("a task is shown with its diff, Markdown and cost, and can be resumed", async ({
  scripted,
  skip,
  onTestFinished,
}) => {
  const reply = { reasoning: "A sign is wrong.", text: "## Result\n\nIt **subtracted**.\n\n- one\n- two" };
  const items = [
    { text: "Mend it", state: "completed" },
    { text: "Tidy", state: "pending" },
  ];
  const todo = { tool: { name: "todo", input: { items } } };
  const project = await scripted([FIX_ADD, todo, { ...reply, usage: { output: 10_000 } }]);
  const tty = await open(project, { skip, onTestFinished });
  await tty.enter("Fix add", /It subtracted\.[^$]*\$0\.[1-9]\d · context/);
  expect(tty.screen()).toMatch(/1 - export const add = \(a, b\) => a - b;\n +1 \+ export const add/);
  expect(tty.screen()).toContain("A sign is wrong.");
  expect(tty.screen()).toMatch(/✓ Mend it\n +○ Tidy/);
  expect(project.read("add.js")).toBe(SOUND["add.js"]);

  tty.type("C-t");
  await tty.shows(/Reasoning is hidden/);
  expect(tty.screen()).not.toContain("A sign is wrong.");
  tty.type("C-s");
  await tty.shows(/output +10,040 tokens/);
  const dark = tty.screen("-e");
  await tty.enter("/theme", /theme is light/);
  expect([dark, tty.screen("-e")].map((screen) => screen.includes("38;5;75m"))).toEqual([true, false]);
  await tty.enter("/compact", /nothing to compress/);
  await tty.enter("/login", /not supported/);
  await tty.enter("/stast", /Did you mean \/stats/);
  tty.type("C-l");
  await until(() => !tty.screen().includes("subtracted"));
  await tty.enter("/reset", /\$0\.00 · context/);
  await tty.enter("/resume", /1\. Fix add/);
  tty.type("Enter");
  await tty.shows(/› Fix add[\s\S]*It subtracted/);
  tty.type("Up");
  await tty.shows(/─\n +\/resume *\n─/);
  tty.type("C-c", "C-d");
  await tty.shows(/autoloop chat --resume \w{8}\s+restored\nexit 0/);
});

test("without a sandbox a command needs consent, unless it is allowed", async ({ scripted, skip, onTestFinished }) => {
  const commands = ["touch refused", "mkdir made; touch twice", "mkdir made; touch twice", "mkdir allowed"];
  const project = await scripted([...commands.map((shell) => ({ shell })), { text: "Over." }]);
  const tty = await open(project, { skip, onTestFinished }, "--sandbox off --allow mkdir");
  await tty.enter("Go", /Run this command\?\n +touch refused/);
  tty.type("-l", "no, try 1 more");
  await tty.shows(/no, try 1 more[\s\S]*Enter sends/);
  tty.type("Enter");
  await tty.shows(/› no, try 1 more[\s\S]*Run this command\?\n +touch refused/);
  tty.type("3");
  await tty.shows(/Run this command\?\n +mkdir made; touch twice/);
  tty.type("Down", "Enter");
  await tty.shows(/Over\./);
  expect(["refused", "twice", "allowed"].map((name) => existsSync(join(project.dir, name)))).toEqual([
    false,
    true,
    true,
  ]);
  expect(project.model.requests[1].results[0]).toContain("did not allow");
  expect(project.model.requests[1].body).toContain("no, try 1 more");
});

test("text from the model and from tools cannot drive the terminal", async ({ scripted, skip, onTestFinished }) => {
  const hostile = "\x1b]2;taken\x07\x1b[2J\x1b[?1049h\x9b2J\rseen";
  const project = await scripted([
    { write: { path: "a.txt", content: hostile }, reasoning: hostile },
    { shell: `cat a.txt #${hostile}` },
    { text: `${hostile} [link](http://a/${hostile}) &#27;]2;taken&#7; ${"字".repeat(100)} Over.` },
  ]);
  const tty = await open(project, { skip, onTestFinished }, "--sandbox off");
  await tty.enter("Go on then", /cat a\.txt #\\u\{1b\}\]2;taken/);
  tty.type("1");
  await tty.shows(/Over\./);
  expect(tty.screen("-S", "-")).toContain("› Go on then");
  expect(tty.tmux("display-message", "-p", "#{alternate_on} #{pane_title}")).toMatch(/^0 (?!taken)/);
});

test("Ctrl+C stops a turn, and twice more leaves", async ({ scripted, skip, onTestFinished }) => {
  const project = await scripted([{ hang: true }, { text: "Here again." }]);
  const tty = await open(project, { skip, onTestFinished });
  await tty.enter("Think", /thinking/);
  await until(() => project.model.requests.length);
  tty.type("C-c");
  await tty.shows(/Stopped\./);
  await tty.enter(`My key is ${KEY}`, /Here again\./);
  expect(project.labFile("home/.autoloop/chat-history.jsonl")).toBe('"Think"\n"My key is [key hidden]"\n');
  await until(() => !tty.screen().includes("Ctrl+C stops"));
  tty.type("C-c", "C-c");
  await tty.shows(/restored\nexit 130/);
});

test("a signal restores the terminal, whatever is open", async ({ scripted, skip, onTestFinished }) => {
  const project = await scripted([{ shell: "touch ran" }]);
  const tty = await open(project, { skip, onTestFinished }, "--sandbox off Go", /Run this command/);
  process.kill(Number(project.labFile("pid")), "SIGTERM");
  await tty.shows(/restored\nexit 143/);
  expect([tty.tmux("display-message", "-p", "#{cursor_flag}"), project.read("ran")]).toEqual(["1\n", null]);
});

test("with no model it offers to set one up, and then to change it", async ({ scripted, skip, onTestFinished }) => {
  const env = { ANTHROPIC_API_KEY: "", EDITOR: 'cp "$LAB/models"' };
  const project = await scripted(({ body }) => ({ text: `I am ${JSON.parse(body).model}.` }), { env });
  const entries = ["one", "two"].map((name) => `  ollama/${name}: { api_base: "${project.model.url}" }\n`);
  writeFileSync(join(project.lab, "models"), `models:\n${entries.join("")}`);
  const tty = await open(project, { skip, onTestFinished }, "", /\/model edit[\s\S]*no model/);
  await tty.enter("Hello", /There is no model yet/);
  await tty.enter("/model edit", /The model is ollama\/one/);
  await tty.enter("Who are you?", /I am one\./);
  await tty.enter("/model", /2\. ollama\/two/);
  tty.type("Down", "Enter");
  await tty.shows(/The model is ollama\/two/);
  await tty.enter("And now?", /I am two\./);
  expect(project.model.requests[1].body).toContain("I am one.");
});

test("an unknown model is refused before the screen opens", async ({ scripted, skip, onTestFinished }) => {
  const tty = await open(await scripted([]), { skip, onTestFinished }, "-m nonesuch", /restored\nexit 1/);
  expect(tty.screen()).toMatch(/^autoloop: Unknown model "nonesuch"[^─]*$/);
});

test("a skill is installed, used and removed", async ({ scripted, skip, onTestFinished }) => {
  const files = { "rhyme/SKILL.md": "---\nname: rhyme\ndescription: Answers in verse\n---\nUse couplets." };
  const project = await scripted([{ text: "Over." }], { files });
  const tty = await open(project, { skip, onTestFinished });
  await tty.enter("/skills install rhyme", /Installed/);
  await tty.enter("/skills", /\$rhyme +Answers in verse/);
  await tty.enter("$rhyme about cats", /Over\./);
  expect(project.model.requests[0].body).toMatch(/Use couplets.*about cats/);
  await tty.enter("/skills remove rhyme", /Removed rhyme/);
});

test("/loop has the engine finish what the agent only claimed", async ({ scripted, skip, onTestFinished }) => {
  const steps = ({ body }) =>
    body.includes("unattended on the goal") ? [FIX_ADD, { text: "Done." }] : [{ text: "Trust me." }];
  const project = await scripted(reviewed(steps));
  const tty = await open(project, { skip, onTestFinished });
  await tty.enter("Fix the add function", /Trust me\./);
  await tty.enter("/loop", /VERIFIED +The check passes/);
  expect(project.read("add.js")).toBe(SOUND["add.js"]);
  expect(project.model.requests[1].body).toContain("## Goal\\nFix the add function");
});
