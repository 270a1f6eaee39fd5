import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import axe from "axe-core";
import * as fc from "fast-check";
import markdownIt from "markdown-it";
import { chromium } from "playwright-core";
import { expect } from "vitest";
import { inert } from "../../src/cli/report/markdown.js";
import { findProgram } from "../../src/host/path.js";
import { roundsDone, rulesOf, up } from "../support/hub.js";
import { checklist, planned, when } from "../support/plans.js";
import { BIN, FIX, receipt, SOUND, TWO, test, testFile, until, write, ZERO } from "../support/project.js";

const QUICK = ["--review", "off", "--check", "true"];
const costing = (usd: number) => `echo '{"cost_usd":${usd}}' > "$AUTOLOOP_USAGE_FILE"`;
const idsIn = async (project, ...flags: string[]) =>
  (await project.json("report", ...flags)).runs.map(({ runId }) => runId);

test("a night's plan is told item by item, with its cost, its proof and the command that answers it", async ({
  create,
}) => {
  const more = 'test("adds negatives", () => {\n  assert.equal(add(2, -3), -1);\n});';
  const project = planned(create, checklist("fix", "ask"), {
    files: {
      "package.json": SOUND["package.json"],
      "add.js": "export const add = (a, b) => a + Math.abs(b);\n",
      "test/add.test.js": testFile(ZERO, TWO),
    },
    items: {
      fix: [`${costing(1.25)}; ${write("test/add.test.js", testFile(ZERO, TWO, more))}${FIX}`],
      ask: [
        `${costing(0.5)}; autoloop ask "Which port?" 80 8080; say Asked.`,
        `${costing(2)}; echo 1 > port; say Done.`,
      ],
    },
  });
  const { runId } = await project.plan("--parallel", "1");
  const commit = project.git("rev-parse", "HEAD");
  const { stdout } = await project.cli("report");
  expect(stdout.split("\n")[1]).toBe("1 waiting · 1 landed · $1.75 · 1 needs you");
  for (const words of [
    "VERIFIED  fix",
    "1 test failed before and passes now: adds negatives",
    "test/add.test.js (edited)",
    `${commit.slice(0, 10)} on main`,
    `${runId}.1 · 1 round · $1.25`,
    `autoloop undo ${runId}.1`,
  ])
    expect(stdout).toContain(words);

  await project.cli(.../autoloop (answer .*?) +# 8080/.exec(stdout)[1].split(" "));
  const { totals, runs, questions } = await project.json("report");
  expect(totals).toMatchObject({ statuses: { verified: 1 }, landed: 1, costUsd: 2, earlierCostUsd: 1.75 });
  expect([runs[0].costUsd, questions]).toEqual([3.75, []]);
});

test("each ending is news once, and nothing but a delivered report uses it up", async ({ create }) => {
  const held = `autoloop report > "$LAB/seen"; ${when('[ -e "$LAB/go" ]')}; ${FIX}`;
  const project = create({ database: "sqlite", builder: ["echo 1 > a; say Done.", held] });
  expect((await project.cli("report")).stdout).toContain("No run has ended");
  const first = (await project.run(...QUICK)).runId;
  const going = project.launch(...QUICK);
  await until(() => project.labFile("seen")?.includes(first));

  expect((await project.cli("report", "--output", "no/such/folder.html")).code).toBe(1);
  // A descriptor that is open only for reading takes no output.
  expect((await project.start(["-c", `"${BIN}" report 1< add.js`], { program: "sh" }).done).code).toBe(2);
  const looks = [["--peek"], ["--since", "1h"], ["--project", "test"], [first]];
  for (const ids of await Promise.all(looks.map((flags) => idsIn(project, ...flags)))) expect(ids).toContain(first);
  const { runs } = await project.json("report");
  expect(runs).toMatchObject([{ status: "running", undo: null }, { runId: first }]);
  const second = runs[0].runId;
  expect(await idsIn(project)).toEqual([second]);

  project.write({ "../go": "" });
  await going.done;
  expect(await idsIn(project)).toEqual([second]);
  expect(await idsIn(project)).toEqual([]);
  expect(await idsIn(project, "--again")).toEqual([second]);
});

test("a damaged mark loses nothing, and a report that is cut short says so", async ({ create }) => {
  const project = create({ builder: ["echo $count > a; say Done."] });
  for (const _ of [1, 2]) await project.run(...QUICK);
  expect(await idsIn(project, "--since", "1h", "--project", project.lab)).toEqual([]);
  for (const damage of ["{", '{"until":"2999-01-01T00:00:00Z"}']) {
    writeFileSync(join(project.home, "reported.json"), damage);
    expect((await project.cli("report", "--limit", "1")).stdout).toMatch(
      /nothing shown needs you.*Not shown: 1 more run/s,
    );
  }
});

test("bad input is refused by name", async ({ create }) => {
  const project = create();
  for (const [code, ...flags] of [
    ["bad_format", "--format", "csv"],
    ["bad_format", "--format", "md"],
    ["bad_time", "--since", "dawn"],
    ["bad_usage", "--since", "1h", "--again"],
    ["bad_usage", "--limit", "0"],
    ["unknown_run", "nothing"],
  ])
    expect((await project.json("report", ...flags)).error.code).toBe(code);
});

const MARKUP =
  "<img src=x onerror=alert(1)></style><script>alert(2)</script> [a](b) **c** @octocat #12 https://example.com/x";
const markdown = markdownIt({ html: true, linkify: true });
markdown.linkify.set({ fuzzyLink: false });

test("markup in goals, events and what agents say stays text in every form", async ({ create, skip }) => {
  const ask = { ask: [{ title: `Asked ${MARKUP}`.slice(0, 80), text: MARKUP, options: ["<b>yes</b>", "no"] }] };
  const project = create({
    builder: [`echo 1 > '<i>.txt'; say Done.`, `cat <<'EOF'\nSaid ${MARKUP}\n${receipt(ask)}\nEOF`],
    reviewer: [
      `autoloop emit review.passed "Found $(printf '\\033[2J') in $PWD/add.js and $HOME/notes.md "'${MARKUP}'; say Done.`,
    ],
    folder: "my project",
  });
  await project.cli(...project.runArgs(`Goal ${MARKUP}`, "--check", "true"));
  const hub = await up(project, { rules: rulesOf(project) });
  await project.cli("emit", "issue.opened", "--summary", `Event ${MARKUP}`);
  await roundsDone(project, 2);
  await hub.stop();
  const said = ["Goal <img", "Found", "Asked <img", "Event <img", "<i>.txt", "<b>yes</b>"];

  const text = (await project.cli("report", "--peek")).stdout;
  for (const words of said) expect(text).toContain(words);
  expect(text).not.toContain("\x1b");
  expect(text.match(/autoloop undo/g)).toHaveLength(1);

  const source = (await project.cli("report", "--peek", "--format", "md")).stdout;
  const rendered = markdown.render(source);
  expect(new Set(rendered.match(/(?<=<)\w+/g))).toEqual(new Set(["h2", "h3", "h4", "p", "strong", "ul", "li", "code"]));
  expect(rendered.replace(/<code>.*?<\/code>/g, "")).not.toMatch(/@octocat|#12|https:/);
  expect(source).toContain("in ./add.js and …/notes.md");
  expect(source).not.toContain(project.lab);

  const executablePath = findProgram("chromium", process.env);
  skip(!executablePath && !process.env.CI, "needs chromium");
  const file = join(project.lab, "report.html");
  await project.cli("report", "--output", file);
  await using browser = await chromium.launch({ executablePath });
  // With the page's own policy off, it is the escaping that is tested.
  const page = await browser.newPage({ bypassCSP: true, viewport: { width: 320, height: 640 } });
  const happened = [];
  page.on("dialog", (dialog) => happened.push(dialog.dismiss()));
  page.on("request", (request) => happened.push(request.url()));
  await page.goto(pathToFileURL(file).href);
  for (const words of said) expect(await page.innerText("main")).toContain(words);
  expect(await page.locator("img, script, a, i, article b").count()).toBe(0);
  expect(happened).toEqual([pathToFileURL(file).href]);
  expect(readFileSync(file, "utf8")).toContain("default-src 'none'");
  expect(await page.evaluate("document.documentElement.scrollWidth")).toBe(320);
  await page.evaluate(axe.source);
  for (const colorScheme of ["light", "dark"] as const) {
    await page.emulateMedia({ colorScheme });
    expect(await page.evaluate("axe.run().then(({ violations }) => violations.map(({ id }) => id))")).toEqual([]);
  }
});

test("any words come out of Markdown as they went in, with no mention outside code", async () => {
  const piece = fc.constantFrom(
    ..."\\`*_~[]()<>|&#@!$-+=:. \na1",
    "```",
    "@a",
    "#1",
    "GH-1",
    "http://a.b",
    "&amp;",
    "1.",
    "---",
  );
  await fc.assert(
    fc.asyncProperty(fc.array(piece, { minLength: 1, maxLength: 12 }), async (pieces) => {
      const text = pieces.join("").replace(/\s+/g, " ").trim();
      fc.pre(text !== "");
      const blocks = markdown.parse(inert(text), {});
      expect(blocks.map(({ type }) => type)).toEqual(["paragraph_open", "inline", "paragraph_close"]);
      const { children } = blocks[1];
      expect(children.map(({ content }) => content).join("")).toBe(text);
      for (const { type, content } of children.filter(({ type }) => type !== "code_inline"))
        expect([type, /[@#]\w|GH-\d|:\/\//.test(content)]).toEqual(["text", false]);
    }),
    { seed: 8, numRuns: 2_000 },
  );
});
