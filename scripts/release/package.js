// The package as it is released. It is bundled already, so it drops the libraries that only a git install bundles from.
import { execFileSync } from "node:child_process";
import { cpSync, globSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";

export const root = join(import.meta.dirname, "../..");
const readJson = (...path) => JSON.parse(readFileSync(join(root, ...path), "utf8"));
export const manifest = readJson("package.json");
export const locked = readJson("package-lock.json").packages;

/** Each of these has a package for every platform, and npm picks the user's. */
export const NATIVE = ["@ast-grep/napi", "@vscode/ripgrep"];

/** The other libraries that are read from disk, and the files of each that are used. The release holds them. */
const carried = (prebuilds) => ({
  "@ast-grep/lang-*": `{index.js,prebuilds/prebuild-${prebuilds}}`,
  "@ast-grep/setup-lang": "index.js",
  "@earendil-works/pi-ai": "dist/providers/data/*.json",
  "js-yaml": "dist/js-yaml.cjs.js",
  mathjs: "lib/browser/{math.js,package.json}",
});

export function copy(pattern, from, to, exclude = []) {
  const paths = globSync(pattern, { cwd: from });
  if (paths.length === 0) throw new Error(`Nothing in ${from} matches ${pattern}.`);
  const filter = (path) => !exclude.some((name) => path === join(from, name));
  for (const path of paths) cpSync(join(from, path), join(to, path), { recursive: true, filter });
}

/** Bundled code leaves its licence behind. */
function licences() {
  const shipped = Object.keys(locked).filter((path) => path && !locked[path].dev);
  const files = shipped.flatMap((path) => globSync(`${path}/{LICEN[CS]E,[Ll]icen[cs]e,NOTICE}*`, { cwd: root }));
  return files.map((file) => `==> ${file} <==\n\n${readFileSync(join(root, file), "utf8")}`).join("\n\n");
}

/** Fills the folder. `prebuilds` matches the platforms whose grammars it gets. */
export function stagePackage(folder, prebuilds) {
  const excluded = manifest.files.filter((path) => path.startsWith("!")).map((path) => path.slice(1));
  for (const path of [...manifest.files, "LICENSE", "README.md"])
    if (!path.startsWith("!")) copy(path, root, folder, excluded);
  writeFileSync(join(folder, "THIRD-PARTY-LICENSES"), licences());

  const versions = {};
  for (const [pattern, files] of Object.entries(carried(prebuilds))) {
    for (const path of globSync(`node_modules/${pattern}/package.json`, { cwd: root }).map(dirname)) {
      copy(files, join(root, path), join(folder, path));
      // Without its dependencies and scripts, which npm would act on.
      const { name, version, license, type, main } = readJson(path, "package.json");
      writeFileSync(join(folder, path, "package.json"), JSON.stringify({ name, version, license, type, main }));
      versions[name] = version;
    }
  }
  const native = Object.fromEntries(NATIVE.map((name) => [name, manifest.dependencies[name]]));
  const released = {
    ...manifest,
    scripts: undefined,
    devDependencies: undefined,
    dependencies: { ...native, ...versions },
    bundleDependencies: Object.keys(versions),
  };
  writeFileSync(join(folder, "package.json"), `${JSON.stringify(released, null, 2)}\n`);
}

/** Archives a folder under its own name. */
export function archive(file, parent, name) {
  // Or macOS adds a hidden file for each one's attributes.
  execFileSync("tar", ["-czf", file, "-C", parent, name], { env: { ...process.env, COPYFILE_DISABLE: "1" } });
}

export function writeTarball(file, scratch) {
  stagePackage(join(scratch, "package"), "{Linux,macOS}-*");
  archive(file, scratch, "package");
}
