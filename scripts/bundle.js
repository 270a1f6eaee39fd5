// Puts the bundle in dist/. With --if-missing it bundles only if need be, and prints the folder.
import { createHash } from "node:crypto";
import { accessSync, constants, existsSync, realpathSync, renameSync, rmSync, statSync, symlinkSync } from "node:fs";
import { homedir } from "node:os";
import { join, relative } from "node:path";
import { fileURLToPath } from "node:url";

const root = fileURLToPath(new URL("..", import.meta.url));

async function bundle(folder, replace) {
  // Not imported above: the SDK loads this file, and a release has no bundler.
  const { bundleEngine } = await import("./bundle/engine.js");
  const { bundleWeb } = await import("./bundle/web.js");
  const outdir = `${folder}.${process.pid}`;
  await Promise.all([bundleEngine(root, outdir, relative(folder, root)), bundleWeb(root, join(outdir, "web"))]);
  // Some libraries are loaded from where they were installed, which a bundle in a cache could not find.
  if (folder !== join(root, "dist"))
    symlinkSync(fileURLToPath(new URL("../..", import.meta.resolve("esbuild"))), join(outdir, "node_modules"));
  if (replace) rmSync(folder, { recursive: true, force: true });
  try {
    renameSync(outdir, folder);
  } catch (error) {
    rmSync(outdir, { recursive: true, force: true });
    // Two first runs at once: the other got there first.
    if (replace || !existsSync(folder)) throw error;
  }
}

/** A package installed by root is bundled into the user's cache. */
function bundleFolder() {
  const dist = join(root, "dist");
  try {
    if (!existsSync(dist)) accessSync(root, constants.W_OK);
    return dist;
  } catch {
    const install = createHash("sha1")
      .update(`${root}${statSync(root).ctimeMs}`)
      .digest("hex");
    return join(process.env.XDG_CACHE_HOME || join(realpathSync(homedir()), ".cache"), "autoloop", install, "dist");
  }
}

export async function ensureBundle() {
  const folder = bundleFolder();
  if (!existsSync(join(folder, "main.cjs"))) await bundle(folder, existsSync(folder));
  return folder;
}

if (
  process.argv[1] &&
  existsSync(process.argv[1]) &&
  realpathSync(process.argv[1]) === fileURLToPath(import.meta.url)
) {
  if (process.argv.includes("--if-missing")) console.log(await ensureBundle());
  else await bundle(join(root, "dist"), true);
}
