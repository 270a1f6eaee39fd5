/** Gives a copy of the checkout the ignored files that its check needs. */

import {
  existsSync,
  globSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  realpathSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { basename, dirname, isAbsolute, join, relative, resolve } from "node:path";
import { promisify } from "node:util";
import { isWithin } from "../host/path.js";
import { splitZ } from "./git.js";
import { copy, listIgnored } from "./ignored.js";
import { CACHE_FOLDERS, type Repository } from "./repository.js";
import { exportTree, withTempDir } from "./trees.js";

const MOST_COPIED = { files: 5_000, bytes: 200 * 2 ** 20 };
const DEPENDENCY_FOLDERS = ["node_modules", ".venv", "venv", "vendor"];
const SKIPPED_FOLDERS = [...CACHE_FOLDERS, ".autoloop", "target", "coverage"];
/** Where a Python environment spells out its own path, and that of a project installed as editable. */
const PYTHON_POINTERS = ["bin/*", "lib/*/site-packages/{*.pth,*.egg-link,__editable__*.py}"];

const run = (program: string, args: string[], options = {}) =>
  promisify(process.getBuiltinModule("node:child_process").execFile)(program, args, options);

/**
 * A copy that only runs a check gets links to the dependencies; one that an agent works in gets its own. All else
 * is copied, so that a build there cannot write into the user's folders.
 */
export async function provideIgnored(
  repository: Repository,
  root: string,
  dependencies: "link" | "copy",
  except: string[] = [],
) {
  const entries = (await listIgnored(repository)).filter((entry) => !except.includes(entry));
  const tooLarge = await provideEntries(repository.root, root, entries, dependencies);
  return { provided: entries.filter((entry) => existsSync(join(root, entry))), tooLarge };
}

/** Returns those that are too large. */
export async function provideEntries(fromRoot: string, root: string, entries: string[], dependencies: "link" | "copy") {
  const tooLarge: string[] = [];
  for (const entry of entries) {
    const path = entry.replace(/\/$/, "");
    const [from, to] = [join(fromRoot, path), join(root, path)];
    if (existsSync(to) || !existsSync(from)) continue;
    if (!DEPENDENCY_FOLDERS.includes(basename(path))) {
      if (path.split("/").some((part) => SKIPPED_FOLDERS.includes(part))) continue;
      if (isSmall(from)) copy(from, to);
      else tooLarge.push(entry);
    } else if (dependencies === "copy") await copyDependencies(fromRoot, root, path);
    else if (basename(path) === "node_modules") linkPackages(from, to);
    else link(from, to);
  }
  return tooLarge;
}

/** A temporary copy of a stored tree that a check can run in, away from the user's files. */
export function withCopyOf<T>(
  repository: Repository,
  tree: string,
  use: (root: string) => Promise<T>,
  except: string[] = [],
) {
  return withTempDir(async (dir) => {
    const root = join(realpathSync(dir), basename(repository.root));
    await exportTree(repository.git, tree, root);
    await provideIgnored(repository, root, "link", except);
    return use(root);
  });
}

function link(target: string, path: string): void {
  mkdirSync(dirname(path), { recursive: true });
  symlinkSync(target, path);
}

/** Package by package, so that a workspace's relative link leads to the copy's code and not the user's. */
function linkPackages(from: string, to: string): void {
  for (const entry of readdirSync(from, { withFileTypes: true })) {
    const [source, path] = [join(from, entry.name), join(to, entry.name)];
    if (entry.isSymbolicLink()) link(readlinkSync(source), path);
    else if (entry.isDirectory() && /^(@|\.bin$)/.test(entry.name)) linkPackages(source, path);
    else if (!/^\.(cache|vite)/.test(entry.name)) link(source, path);
  }
}

/** Whatever led into the user's checkout is made to lead into the copy, or the check would test the wrong code. */
export async function copyDependencies(fromRoot: string, toRoot: string, path: string): Promise<void> {
  const to = join(toRoot, path);
  mkdirSync(to, { recursive: true });
  // `cp` shares blocks where the file system can, and is many times faster than a walk from here.
  await run("cp", [process.platform === "darwin" ? "-c" : "--reflink=auto", "-a", `${join(fromRoot, path)}/.`, to]);
  const { stdout } = await run("find", [to, "-type", "l", "-print0"], { maxBuffer: 2 ** 28 });
  for (const file of splitZ(stdout)) {
    const written = readlinkSync(file);
    const target = resolve(fromRoot, relative(toRoot, dirname(file)), written);
    const isInside = isWithin(fromRoot, target);
    if (isInside !== isAbsolute(written)) continue;
    rmSync(file);
    symlinkSync(isInside ? toRoot + target.slice(fromRoot.length) : target, file);
  }
  if (!existsSync(join(to, "pyvenv.cfg"))) return;
  for (const file of globSync(PYTHON_POINTERS, { cwd: to }).map((name) => join(to, name))) {
    const text = lstatSync(file).isFile() ? readFileSync(file, "utf8") : "";
    if (text.includes(fromRoot) && !text.includes("\0"))
      writeFileSync(
        file,
        text.replaceAll(fromRoot, () => toRoot),
      );
  }
}

/** Also false for a socket, a pipe or anything unreadable, which cannot be copied. */
function isSmall(start: string): boolean {
  const queue = [start];
  let bytes = 0;
  try {
    for (const path of queue) {
      const stats = lstatSync(path);
      if (stats.isDirectory()) for (const name of readdirSync(path)) queue.push(join(path, name));
      else if (!stats.isFile() && !stats.isSymbolicLink()) return false;
      bytes += stats.size;
      if (bytes > MOST_COPIED.bytes || queue.length > MOST_COPIED.files) return false;
    }
  } catch {
    return false;
  }
  return true;
}
