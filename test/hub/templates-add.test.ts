import { existsSync } from "node:fs";
import * as fc from "fast-check";
import { expect } from "vitest";
import { addTo } from "../../src/api/templates/json-edit.js";
import { writeHome } from "../support/hub.js";
import { test } from "../support/project.js";
import { add } from "./templates-support.js";

const rulesText = (project) => project.labFile("home/.autoloop/rules.json");

const REQUIRED = {
  "alert-triage": ["restart=./restart.sh"],
  "daily-brief": [],
  feedback: ["reply=./reply.sh"],
  "github-issues": [],
  "pr-delivery": [],
  "website-patrol": ["url=http://127.0.0.1:1/"],
  "weekly-report": [],
};

test("all seven go into one file, with the folder, repository, check and agent worked out", async ({ create }) => {
  const project = create({ as: "claude", folder: "My Shop" });
  project.git("remote", "add", "origin", "git@github.example:acme/shop.js.git");
  expect((await project.json("rules", "add")).map(({ name }) => name)).toEqual(Object.keys(REQUIRED));
  for (const [name, settings] of Object.entries(REQUIRED)) {
    const added = await project.cli("rules", "add", name, ...settings.flatMap((setting) => ["--set", setting]));
    expect(added).toMatchObject({ code: 0, stdout: expect.stringContaining("autoloop up") });
  }
  const { agents, rules } = JSON.parse(rulesText(project));
  expect(agents["my-shop-issue-fix"]).toMatchObject({ use: "claude", access: "edit" });
  expect(agents["my-shop-issues"].command).toContain("repo=acme/shop.js");
  expect(rules.find(({ name }) => name === "my-shop-issue-fix")).toMatchObject({
    cwd: project.dir,
    check: ["npm test"],
  });
  expect(rulesText(project)).not.toContain("{{");
});

test("the user's rules and formatting survive, and adding twice changes nothing", async ({ create }) => {
  const project = create();
  const mine =
    '{ "name":"早报", "when":{"source":"mine","types":["*"]},   "to":"codex", "cwd":"~/a", "prompt":"\\u0041" }';
  const start = `\uFEFF{\r\n\t"rules": [\r\n\t\t${mine}`;
  writeHome(project, "rules.json", `${start}\r\n\t]\r\n}\r\n`);
  const settings = ["github-issues", "repo=acme/adder"] as const;
  expect(await add(project, ...settings, "since=2020-01-01T00:00:00Z")).toMatchObject({
    code: 0,
    stderr: expect.stringMatching(/^$|gh is not/),
  });
  const once = rulesText(project);
  expect(once.startsWith(`${start},\r\n\t\t{\r\n\t\t\t"name"`)).toBe(true);
  expect(once).not.toMatch(/[^\r]\n/);

  const again = await add(project, ...settings);
  expect(again).toMatchObject({ code: 0, stdout: expect.stringContaining("Nothing was changed") });
  expect(again.stderr).not.toContain("other settings");
  expect((await add(project, ...settings, "label=other")).stderr).toContain("--set name=NAME");
  expect(rulesText(project)).toBe(once);
  expect((await add(project, ...settings, "name=second")).stdout).toContain("second-issue-fix");
});

test("a broken file, or one whose names are taken, is left as it is", async ({ create }) => {
  const project = create();
  const taken = JSON.stringify({ agents: { "project-brief": { name: "Mine", use: "codex" } }, rules: [] });
  for (const [text, words] of [
    [taken, "project-brief already"],
    ['{ "rules": [', "rules.json:1:"],
  ]) {
    writeHome(project, "rules.json", text);
    expect(await add(project, "daily-brief")).toMatchObject({ code: 1, stderr: expect.stringContaining(words) });
    expect(rulesText(project)).toBe(text);
  }
});

test.for([
  [["website-patrol"], "--set url=URL"],
  [["website-patrol", "url=shop.example"], 'url cannot be "shop.example"'],
  [["website-patrol", "ulr=x"], "Did you mean url?"],
  [["website-patrol", "url"], "KEY=VALUE"],
  [["github-issues"], "--set repo=OWNER/REPO --set check=COMMAND"],
  [["daily-brief", "cron=daily"], "cannot be a schedule"],
  [["daily-breif"], "Did you mean daily-brief?"],
])("%j is refused with %s", async ([[name, ...settings], words], { create }) => {
  const project = create({ files: {} });
  expect(await add(project, name, ...settings)).toMatchObject({ code: 1, stderr: expect.stringContaining(words) });
  expect(existsSync(`${project.home}/rules.json`)).toBe(false);
});

test("adding to any document, however it is laid out, adds just that", () => {
  const json = fc.jsonValue({ maxDepth: 3 }).map((value) => JSON.parse(JSON.stringify(value)));
  const document = fc.record(
    { list: fc.array(json), map: fc.dictionary(fc.constantFrom("a", "b"), json) },
    { requiredKeys: [] },
  );
  const property = fc.property(document, fc.constantFrom(0, 2, "\t"), json, (own, step, value) => {
    const text = addTo(addTo(JSON.stringify(own, null, step), "list", null, value), "map", "new", value);
    expect(JSON.parse(text)).toEqual({ list: [...(own.list ?? []), value], map: { ...own.map, new: value } });
  });
  fc.assert(property, { seed: 5 });
});
