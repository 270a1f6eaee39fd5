import { spawnSync } from "node:child_process";
import { existsSync, globSync, readFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { expect, test } from "vitest";
import { CHECKOUT } from "../support/project.js";

const read = (path: string) => readFileSync(join(CHECKOUT, path), "utf8");
const prose = (path: string) => read(path).replace(/^(`{3,}).*?^\1$/gms, "");
const pages = globSync(["*.md", "docs/*.md", "examples/*.md"], { cwd: CHECKOUT });

/** As GitHub makes them. */
const anchorsIn = (page: string) =>
  [...prose(page).matchAll(/^#+ (.+)/gm)].map(([, title]) =>
    title
      .toLowerCase()
      .replace(/[^\w -]/g, "")
      .replaceAll(" ", "-"),
  );

test("the command and configuration references are current", () => {
  const { status, stderr } = spawnSync(process.execPath, ["scripts/reference/main.ts", "--check"], { cwd: CHECKOUT });
  expect(status, String(stderr)).toBe(0);
});

test("every link leads to a file, and to exactly one heading of it", () => {
  const broken = pages.flatMap((page) =>
    [...prose(page).matchAll(/\]\((?!\w+:)([^)#]*)(?:#([^)]+))?\)/g)].flatMap(([link, path, anchor]) => {
      const target = path ? join(dirname(page), path) : page;
      const isSound =
        existsSync(join(CHECKOUT, target)) && (!anchor || anchorsIn(target).filter((it) => it === anchor).length === 1);
      return isSound ? [] : `${page}: ${link}`;
    }),
  );
  expect(broken).toEqual([]);
});

test("the index lists every page", () => {
  const names = pages.filter((page) => /^docs\/(?!README)/.test(page)).map((page) => basename(page));
  expect(names.filter((name) => !read("docs/README.md").includes(`(${name})`))).toEqual([]);
});

test("every page that a message names is there", () => {
  const sources = globSync("src/**/*.ts", { cwd: CHECKOUT });
  const named = sources.flatMap((file) => read(file).match(/\bdocs\/[\w-]+\.md/g) ?? []);
  expect(named).toContain("docs/configuration.md");
  expect(named.filter((page) => !pages.includes(page))).toEqual([]);
});
