import { execFileSync } from "node:child_process";
import { chmodSync, chownSync, linkSync, lstatSync, readdirSync, readFileSync, statSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { createTwoFilesPatch, FILE_HEADERS_ONLY } from "diff";
import * as fc from "fast-check";
import { describe, expect } from "vitest";
import { diffOf } from "../../src/builtin/tools/diff.js";
import { writeWhole } from "../../src/builtin/tools/disk.js";
import { replaceIn } from "../../src/builtin/tools/replace.js";
import { test } from "./support.js";

describe("the table", () => {
  test("its schemas are small, and require only what has no default", async ({ tools }) => {
    const { toolbox } = await tools();
    const sent = toolbox.tools.map(({ name, description, parameters }) => ({ name, description, parameters }));
    expect(JSON.stringify(sent).length).toBeLessThan(5000);
    expect(sent[0].parameters).toEqual({
      type: "object",
      properties: { path: { type: "string" }, offset: { type: "integer" }, limit: { type: "integer" } },
      required: ["path"],
    });
  });

  test("bad arguments are named, and null stands for one left out", async ({ tools }) => {
    const { call } = await tools({ a: "one" });
    expect(await call("read", { file_path: "a" })).toBe(
      'Error: Bad arguments: "path" is missing; there is no argument "file_path". read takes: path, offset, limit.',
    );
    expect(await call("read", "a")).toMatch(/must be a JSON object/);
    expect(await call("read", { path: "a", limit: "2" })).toMatch(/"limit": .*Expected number/);
    expect(await call("read", { path: "a", limit: null })).toBe("one");
  });
});

describe("read", () => {
  test("pages through a file, and lists a folder", async ({ tools }) => {
    const { call } = await tools({ "a.txt": "\ufeffone\r\ntwo\r\nthree\r\n", "sub/empty": "" });
    expect(await call("read", { path: "a.txt" })).toBe("one\ntwo\nthree");
    expect(await call("read", { path: "a.txt", offset: 2, limit: 1 })).toBe(
      "two\n[Lines 2-2. There is more from offset 3.]",
    );
    expect(await call("read", { path: "a.txt", offset: 9 })).toMatch(/past the end: the file has 3 lines/);
    expect(await call("read", { path: "." })).toBe("a.txt\nsub/");
    expect(await call("read", { path: "sub/empty" })).toBe("[The file is empty.]");
    expect(await call("read", { path: "gone" })).toMatch(/gone does not exist/);
  });

  test("copes with a huge line, UTF-16, a binary and a named pipe", async ({ tools }) => {
    const { call, write, dir } = await tools({ big: `${"é".repeat(5_000_000)}\nlast` });
    write({ wide: Buffer.from("\ufeffwide", "utf16le"), binary: Buffer.from([1, 0, 2]) });
    execFileSync("mkfifo", [join(dir, "pipe")]);
    expect(await call("read", { path: "big" })).toMatch(/^é{30000}\n\[Line 1 is cut.*\n.*from offset 2/);
    expect(await call("read", { path: "big", offset: 2 })).toBe("last");
    expect(await call("read", { path: "wide" })).toBe("wide");
    expect(await call("read", { path: "binary" })).toMatch(/binary file/);
    for (const [name, input] of Object.entries({ read: {}, write: { content: "" }, grep: { pattern: "a" } }))
      expect(await call(name, { path: "pipe", ...input })).toMatch(/not a regular file/);
  });
});

describe("write", () => {
  test("makes folders, and keeps a file's mode, BOM, line endings and links", async ({ tools }) => {
    const { call, result, read, dir } = await tools({ "run.sh": "\ufeffa\r\nb\r\n" });
    chmodSync(join(dir, "run.sh"), 0o775);
    symlinkSync("run.sh", join(dir, "link"));
    expect(await call("write", { path: "x/y/z.txt", content: "new" })).toBe("Created x/y/z.txt.");
    expect((await result("write", { path: "link", content: "a\nc\n" })).diff).toMatch(/^--- link\n.*\n-b\n\+c\n/s);
    expect([read("x/y/z.txt"), read("run.sh")]).toEqual(["new", "\ufeffa\r\nc\r\n"]);
    expect(statSync(join(dir, "run.sh")).mode & 0o777).toBe(0o775);
    expect(lstatSync(join(dir, "link")).isSymbolicLink()).toBe(true);
    expect(readdirSync(dir)).toEqual(["link", "run.sh", "x"]);
    expect(await call("write", { path: "run.sh/a", content: "" })).toMatch(/is a file/);
  });

  test("each line keeps its own ending, and the model is told", async ({ tools }) => {
    const { call, read } = await tools({ mixed: "a\r\n}\n}\r\nb\nc\n", plain: "a\n" });
    expect(await call("write", { path: "mixed", content: "a\n}\nnew\n}\nb\n" })).toMatch(/line endings.* kept/);
    expect(read("mixed")).toBe("a\r\n}\nnew\n}\r\nb\n");
    expect(await call("write", { path: "plain", content: "b\n" })).toBe("Replaced plain.");
  });

  test.skipIf(process.getuid() !== 0)("root leaves a file with its owner", async ({ tools }) => {
    const { call, dir } = await tools({ a: "one" });
    chownSync(join(dir, "a"), 1234, 5678);
    await call("write", { path: "a", content: "two" });
    expect(statSync(join(dir, "a"))).toMatchObject({ uid: 1234, gid: 5678 });
  });

  test("a file that somebody else changed must be read again, even after an edit", async ({ tools }) => {
    const { call, read, write } = await tools({ a: "one\n" });
    const rewrite = () => call("write", { path: "a", content: "mine\n" });
    const edit = () => call("edit", { path: "a", old_string: "ne", new_string: "ne!" });
    await call("read", { path: "a" });
    write({ a: "one\ntheirs\n" });
    expect(await rewrite()).toMatch(/has changed since/);
    await edit();
    expect(await rewrite()).toMatch(/has changed since/);
    expect(read("a")).toBe("one!\ntheirs\n");
    await call("read", { path: "a" });
    await edit();
    expect([await rewrite(), await rewrite()]).toEqual(["Replaced a.", "Replaced a."]);
  });
});

describe("edit", () => {
  const edited = (text: string, old: string, fresh: string, all = false) =>
    replaceIn(text, { old, new: fresh, all }).content;

  test("an ambiguous edit is refused, and one with enough around it is made", async ({ tools }) => {
    const { call, read } = await tools({ a: "x = 1\ny = 2\nx = 1\n" });
    const edit = { path: "a", old_string: "x = 1", new_string: "x = $&" };
    expect(await call("edit", edit)).toMatch(/ambiguous: it matches at lines 1, 3/);
    expect(await call("edit", { ...edit, old_string: "x  =  1", replace_all: true })).toMatch(/ambiguous/);
    expect(await call("edit", { ...edit, old_string: "2\nx = 1", new_string: "3\nx = 1" })).toBe("Edited a at line 2.");
    expect(await call("edit", { ...edit, replace_all: true })).toBe("Edited a in 2 places.");
    expect(read("a")).toBe("x = $&\ny = 3\nx = $&\n");
    expect(() => edited("aaa", "aa", "b")).toThrow(/ambiguous/);
  });

  test.for([
    [
      "a shift",
      "def f():\n    if a:\n        b()\n",
      "if a:\n    b()",
      "if a:\n    if c:\n        d()",
      "def f():\n    if a:\n        if c:\n            d()\n",
    ],
    [
      "spaces for tabs",
      "\tif a {\n\t\tb\n",
      "    if a {\n        b\n",
      "    if a {\n            c\n",
      "\tif a {\n\t\t\tc\n",
    ],
    ["one line of tabs", "\t\tb()\n", "        b()", "        if a:\n            b()", "\t\tif a:\n\t\t\tb()\n"],
    ["trailing space and CRLF", "a  \r\nb\r\nc\r\n", "a\nb", "x\ny", "x\r\ny\r\nc\r\n"],
    ["curly quotes", "say “hi”\n", 'say "hi"', "bye", "bye\n"],
    ["lines that it only repeats", "a = 'it’s'  \nb\n", "a = 'it's'\nb", "a = 'it's'\nc", "a = 'it’s'  \nc\n"],
    ["a deleted line", "a\nb  c\nd\n", "b c\n", "", "a\nd\n"],
  ])("tolerates %s", ([, text, old, fresh, wanted]) => {
    expect(edited(text, old, fresh)).toBe(wanted);
  });

  test("text that merely resembles the file's is shown, and not replaced", () => {
    expect(() => edited("a\nconst limit = 10;\n", "const limit = 11;", "")).toThrow(/from line 2:\nconst limit = 10;/);
    expect(() => edited("if a:\n  b()\nc()\n", "if a:\n  b()\n  c()", "")).toThrow(/not in the file/);
  });

  test("a file that is not UTF-8 is left alone", async ({ tools }) => {
    const { call, write, dir } = await tools();
    write({ a: Buffer.from("café au lait", "latin1") });
    expect(await call("edit", { path: "a", old_string: "au", new_string: "" })).toMatch(/not UTF-8/);
    expect(await call("write", { path: "a", content: await call("read", { path: "a" }) })).toMatch(/not UTF-8/);
    expect(readFileSync(join(dir, "a"), "latin1")).toBe("café au lait");
  });

  test("the diff of a long file, of which only the middle is compared, is that of the whole", () => {
    const before = Array.from({ length: 200 }, (_, at) => `${at} `.repeat(at % 50)).join("\n");
    const ends = [0, 4095, 4096, 4097, before.length - 4096, before.length];
    for (const after of ends.map((at) => `${before.slice(0, at)}X${before.slice(at)}`)) {
      const options = { context: 3, headerOptions: FILE_HEADERS_ONLY };
      expect(diffOf("a", before, after)).toBe(
        createTwoFilesPatch("a", "a", before, after, undefined, undefined, options),
      );
    }
  });

  test("no byte outside the match changes", async () => {
    const around = fc.string({ unit: fc.constantFrom("a", " ", "\n", "\r\n", "\r", "😀") });
    const property = fc.property(fc.constantFrom("", "\ufeff"), around, around, (bom, before, after) => {
      expect(edited(`${bom}${before}X\r\nY${after}`, "X\nY", "P\nQ")).toBe(`${bom}${before}P\r\nQ${after}`);
    });
    await fc.assert(property, { seed: 6, numRuns: 300 });
  });
});

describe("reach", () => {
  test("no path or link leads out of the workspace, unless its roots allow", async ({ tools }) => {
    const { call, dir, lab, labFile, context } = await tools({ "../project-2/note": "private", "in/note": "open" });
    const links = {
      folder: "../project-2",
      file: "../project-2/note",
      dangling: "../project-2/new",
      inner: "in",
      loop: "loop",
    };
    for (const [name, target] of Object.entries(links)) symlinkSync(target, join(dir, name));
    const calls = {
      read: {},
      write: { content: "x" },
      edit: { old_string: "p", new_string: "x" },
      grep: { pattern: "p" },
      glob: { pattern: "*" },
      code: { find: "outline" },
    };
    for (const path of [
      "../project-2/note",
      join(lab, "project-2"),
      "folder/note",
      "folder/a/b",
      "file",
      "dangling",
      "~",
    ])
      for (const [name, input] of Object.entries(calls))
        expect(await call(name, { path, ...input }), `${name} ${path}`).toMatch(/outside the workspace/);
    expect(await call("read", { path: "loop" })).toMatch(/loop of symbolic links/);
    expect(await call("grep", { pattern: "private" })).toBe("No matches.");
    expect(await call("read", { path: "inner/note" })).toBe("open");

    context.roots.read.push(join(lab, "project-2"));
    expect(await call("read", { path: "file" })).toBe("private");
    expect(await call("write", { path: "file", content: "x" })).toMatch(/outside the workspace/);
    linkSync(join(lab, "project-2/note"), join(dir, "hard"));
    await call("write", { path: "hard", content: "x" });
    expect([readdirSync(join(lab, "project-2")), labFile("project-2/note")]).toEqual([["note"], "private"]);
  });

  test.skipIf(process.platform !== "linux")(
    "a folder that became a link after it was judged is refused",
    async ({ tools }) => {
      const { dir, lab, labFile } = await tools({ "../other/sub/a": "kept" });
      symlinkSync(join(lab, "other"), join(dir, "swapped"));
      expect(() => writeWhole(join(dir, "swapped/sub/a"), "a", "x")).toThrow(/moved/);
      expect(labFile("other/sub/a")).toBe("kept");
    },
  );

  test("git's hooks and settings are never written, and files beside them are", async ({ tools }) => {
    const { call, git, dir } = await tools({}, { git: "unborn" });
    git("config", "core.hooksPath", "tools/hooks");
    git("config", "include.path", "../shared.conf");
    git("init", "--quiet", "--bare", "bare");
    symlinkSync(".git", join(dir, "alias"));
    for (const path of [
      ".git/hooks/pre-commit",
      ".git/config",
      ".GIT/config",
      "alias/config",
      "sub/.git",
      "bare/config",
      "tools/hooks/pre-push",
      "shared.conf",
    ])
      expect(await call("write", { path, content: "" }), path).toMatch(/belongs to git/);
    for (const path of [".gitignore", ".github/workflows/ci.yml", "tools/hooks.js"])
      expect(await call("write", { path, content: "" })).toMatch(/^Created/);
    expect(await call("read", { path: ".git/config" })).toMatch(/hooksPath/);
  });

  test("working in the home folder does not open the agent's keys", async ({ tools }) => {
    const files = {
      ".autoloop/models.yaml": "key: 1",
      ".aloop/config": "key=2",
      ".autoloop/spill/a": "kept",
      notes: "key",
    };
    const { call } = await tools(files, { folder: "home" });
    expect(await call("read", { path: ".autoloop/models.yaml" })).toMatch(/own keys and settings/);
    expect(await call("write", { path: ".autoloop/mcp.json", content: "" })).toMatch(/own keys and settings/);
    expect(await call("write", { path: ".gitconfig", content: "" })).toMatch(/belongs to git/);
    expect(await call("grep", { pattern: "key" })).toBe("notes:1:key");
    expect(await call("read", { path: ".autoloop/spill/a" })).toBe("kept");
  });
});
