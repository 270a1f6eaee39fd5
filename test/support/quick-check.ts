/**
 * For tests that are not about the package manager or the test runner. The usual project has the same tests, and they are
 * still detected and run, but make starts one Node for them where `npm test` starts three.
 */
import { existsSync } from "node:fs";
import { BUGGY, test as base, type Setup } from "./project.js";

const BY_MAKE = { "package.json": '{ "type": "module" }\n', Makefile: "test:\n\t@node --test --test-isolation=none\n" };

/** `keepsNpm` is for a test that names `npm test` in a flag or an expectation. One whose setup speaks of npm keeps it too. */
function quickened({ keepsNpm = false, ...setup }: Setup & { keepsNpm?: boolean } = {}): Setup {
  const { "package.json": manifest, ...files } = setup.files ?? BUGGY;
  const needsNpm = keepsNpm || /\bnpm|package\.json/.test(JSON.stringify({ ...setup, files }));
  if (needsNpm || manifest !== BUGGY["package.json"] || !existsSync("/usr/bin/make")) return setup;
  return { ...setup, files: { ...files, ...BY_MAKE } };
}

export const test = base.extend({
  create: ({ create }, use) => use((setup) => create(quickened(setup))),
}).concurrent;
