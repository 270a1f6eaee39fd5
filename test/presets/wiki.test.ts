import { join } from "node:path";
import * as fc from "fast-check";
import { expect, test as unit } from "vitest";
import { checkWiki } from "../../src/api/presets/okf.js";
import { test } from "../support/project.js";
import { SOURCE, WIKI } from "./sample-wiki.js";

const PAGE = "concepts/expire by event.md";
const OTHER = "https://example.com/gone";

function check(changes: Record<string, string>, queue = [SOURCE]) {
  const files = { ...WIKI, ...changes };
  return checkWiki(Object.keys(files), (path) => files[path], queue);
}
const edited = (from: string, to: string, path = PAGE) => ({ [path]: WIKI[path].replace(from, to) });

unit("a valid wiki has no faults, with unknown keys and types, and files that are no pages", () => {
  const extras = {
    ...edited("type: concept", "type: Field Note\nx-mine: 1\ngenerated: {by: tool/1, at: 2026-01-31T09:00:00Z}"),
    ...edited("# Caching", '---\nokf_version: "0.2"\n---\n# Caching', "index.md"),
    "README.md": "Hello",
    "queue.txt": SOURCE,
  };
  expect(check(extras, [`${SOURCE}/`])).toEqual({ faults: [], pending: [], dead: [], pages: 1 });
});

unit.for([
  [edited("type: concept", "title: No type"), "`type` must be given"],
  [{ [PAGE]: "No front matter." }, "`type` must be given"],
  [edited("type: concept", "type: concept\ntitle: a: b"), `${PAGE}, line 3`],
  [edited("type: concept", "type: concept\nstatus: done"), "`status` must be draft, stable or deprecated"],
  [edited("type: concept", "type: concept\ngenerated: {by: me, at: yesterday}"), "`generated` must be"],
  [edited(`{id: smith, resource: "${SOURCE}"}`, SOURCE), "`sources` must be a list of {id"],
  [edited("id: smith", "id: jones"), "it cites [^smith]"],
  [edited("Expire on", "[[Expiry]] on"), "[[wikilinks]] are not links"],
  [edited("../sources/smith.md", "../Sources/smith.md"), "it links to Sources/smith.md"],
  [edited("../sources/smith.md", "../../secret.md"), "it links to ../secret.md"],
  [{ "concepts/new.md": "---\ntype: concept\n---\nText." }, "concepts/new.md: list it in index.md"],
  [{ [PAGE]: "---\ntype: concept\n---\n# Only a heading\n" }, "it says nothing"],
  [edited("# Log", "---\ntype: log\n---", "log.md"), "log.md: remove its front matter"],
  [edited("2026-02-01", "[2026-02-01] ingest", "log.md"), "YYYY-MM-DD"],
  [edited("2026-02-01", "2025-02-01", "log.md"), "newest first"],
  [edited("# Caching", "---\nokf_version: 0.2\n---", "index.md"), "`okf_version` must be in quotes"],
  [edited(`resource: "${SOURCE}"`, `resource: "${OTHER}"`), `no page has ${SOURCE}`],
  [{ "sources/gone.md": `---\ntype: dead\nresource: ${OTHER}\n---\n` }, "give the reason"],
] as const)("a fault is named with its cure: %#", ([changes, message]) => {
  expect(check(changes).faults).toContainEqual(expect.stringContaining(message));
});

unit("a queued source is pending until it is drawn on or given up for a reason", () => {
  expect(check({}, [SOURCE, OTHER]).pending).toEqual([OTHER]);
  const gone = { "sources/gone.md": `---\ntype: dead\nresource: ${OTHER}\ndescription: HTTP 404\n---\n` };
  expect(check(gone, [SOURCE, OTHER])).toMatchObject({ faults: [], pending: [], dead: [{ reason: "HTTP 404" }] });
  expect(checkWiki(["sources/gone.md"], (path) => gone[path], [OTHER]).faults).toEqual([
    expect.stringMatching(/empty/),
  ]);
});

unit("pages in the older shape, which cite a capture by its path, are read", () => {
  const files = {
    "index.md": "* [A](concepts/a.md)\n* [S](sources/clean/s.md)",
    "concepts/a.md": "---\ntype: concept\nsource_count: 1\nsources: [sources/clean/s.md]\n---\nText.",
    "sources/clean/s.md": `---\ntype: source\nurl: ${SOURCE}\n---\nSee [the next page](/next).`,
    "sources/raw/s.md": "Raw.",
  };
  expect(checkWiki(Object.keys(files), (path) => files[path], [SOURCE])).toMatchObject({ faults: [], pending: [] });
});

unit("no text in a page makes the check throw, or stands in for a source's record", async () => {
  const piece = fc.constantFrom(
    "---\n",
    "type: a\n",
    "sources: ",
    "- ",
    "[",
    "](",
    ")",
    "%",
    "[^",
    "*a",
    "&a ",
    "\r",
    OTHER,
  );
  const holds = fc.property(
    fc.array(fc.oneof(piece, fc.string())),
    fc.constantFrom(PAGE, "index.md"),
    (parts, path) => {
      expect(check({ [path]: parts.join("") }, [OTHER]).pending).toEqual([OTHER]);
    },
  );
  await fc.assert(holds, { seed: 16, numRuns: 300 });
});

test("files as Windows saves them pass, and other encodings are named", async ({ create }) => {
  const files = Object.entries({ ...WIKI, "queue.txt": `# Reading\n\n ${SOURCE} # good\n` });
  const saved = Object.fromEntries(files.map(([path, text]) => [path, `\uFEFF${text.replaceAll("\n", "\r\n")}`]));
  const project = create({ files: { ...saved, ".obsidian/help.md": "No page." }, git: "none" });
  expect(await project.cli("wiki", "check")).toMatchObject({ code: 0, stdout: expect.stringContaining("is valid") });
  project.write({ "concepts/old.md": Buffer.from("café", "latin1") });
  expect(await project.json("wiki", "check")).toMatchObject({
    ok: false,
    faults: ["concepts/old.md: save it as UTF-8."],
  });
});

test("a source that is taken out of the queue during a run is still owed", async ({ create }) => {
  const project = create({ files: { ...WIKI, "queue.txt": `${SOURCE}\n${OTHER}\n` }, git: "none" });
  const notes = join(project.lab, "tmp");
  await project.start(["wiki", "prepare", notes], { env: { AUTOWIKI_QUEUE: "https://example.com/third" } }).done;
  project.write({ "queue.txt": SOURCE });
  const { code, json } = await project.cli("wiki", "check", notes, "--json");
  expect([code, json.pending]).toEqual([1, ["https://example.com/third", OTHER]]);
});

test.for([
  [{}, {}, "Put one URL a line in queue.txt"],
  [{ "queue.txt": `${SOURCE}\nexample.com` }, {}, 'queue.txt, line 2: "example.com" is not a URL'],
  [{}, { AUTOWIKI_QUEUE_FILE: "urls.txt" }, "urls.txt, which does not exist"],
  [{ "queue.txt": SOURCE }, { AUTOWIKI_PATH: ".." }, "Run autowiki in that folder"],
  [{ "queue.txt": SOURCE, "docs/guide.md": "# Guide" }, {}, "a folder of its own"],
] as const)("preparing refuses bad input: %#", async ([files, env, message], { create }) => {
  const project = create({ files, env, git: "none" });
  const { code, stderr } = await project.cli("wiki", "prepare", join(project.lab, "tmp"));
  expect([code, stderr, project.read("index.md")]).toEqual([1, expect.stringContaining(message), null]);
});
