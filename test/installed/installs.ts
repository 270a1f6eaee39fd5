/** The three ways to install, each into a folder of its own outside the checkout. */
import { execFile } from "node:child_process";
import { cpSync, existsSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, symlinkSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { promisify } from "node:util";
import { findProgram } from "../../src/host/path.js";
import { CHECKOUT, type Project } from "../support/project.js";

export const SOURCES = ["tarball", "git", "binary"] as const;
type Source = (typeof SOURCES)[number];

export const { version } = JSON.parse(readFileSync(join(CHECKOUT, "package.json"), "utf8"));
export const PLATFORM = `${process.platform}-${process.arch}`;

const MACHINE_PATH = process.env.PATH.split(delimiter)
  .filter((folder) => !folder.includes("node_modules"))
  .join(delimiter);
export const machineNode = findProgram("node", { PATH: MACHINE_PATH }) ?? process.execPath;
const env = {
  ...Object.fromEntries(
    Object.entries(process.env).filter(([name]) => !/^npm_(config_(local_)?prefix|package)/.test(name)),
  ),
  PATH: MACHINE_PATH,
};
export const exec = async (cwd: string, program: string, ...args: string[]) =>
  (await promisify(execFile)(program, args, { cwd, env })).stdout;

export const folder = mkdtempSync(join(tmpdir(), "autoloop-installed-"));
export const RELEASE = join(folder, "release");
export const installed = (source: Source) => join(folder, source, "bin/autoloop");
export const packageOf = (source: Source) => join(folder, source, "lib/node_modules/autoloop");

/** The system's programs, but for Node's. */
const WITHOUT_NODE = join(folder, "without-node");

const npmInstall = (source: Source, from: string) =>
  exec(folder, "npm", "install", "-g", "--prefer-offline", "--allow-git=all", "--prefix", join(folder, source), from);

async function fromGit() {
  const clone = join(folder, "clone");
  const files = await exec(CHECKOUT, "git", "ls-files", "-z", "--cached", "--others", "--exclude-standard");
  for (const file of files.split("\0").filter((name) => name && existsSync(join(CHECKOUT, name))))
    cpSync(join(CHECKOUT, file), join(clone, file));
  const commit = "git init -q && git add -A && git -c user.name=test -c user.email=test@example.com commit -qm Copy";
  await exec(clone, "sh", "-c", commit);
  await npmInstall("git", `git+file://${clone}`);
}

async function fromRelease() {
  await exec(CHECKOUT, process.execPath, "scripts/release.js", "--out", RELEASE, "tarball", PLATFORM);
  mkdirSync(join(folder, "binary/bin"), { recursive: true });
  await exec(RELEASE, "cp", `autoloop-${version}-${PLATFORM}`, installed("binary"));
  await npmInstall("tarball", join(RELEASE, `autoloop-${version}.tgz`));
}

export async function installAll() {
  mkdirSync(WITHOUT_NODE);
  for (const name of new Set(["/usr/bin", "/bin"].flatMap((path) => readdirSync(path)))) {
    const program = findProgram(name, { PATH: "/usr/bin:/bin" });
    if (program && !/^(node|nodejs|npm|npx|corepack)$/.test(name)) symlinkSync(program, join(WITHOUT_NODE, name));
  }
  await Promise.all([fromGit(), fromRelease()]);
}

/** Has the project's commands start that install. The binary gets a machine with no Node. */
export function using<Made extends Project>(source: Source, project: Made): Made {
  if (source === "binary") {
    for (const name of ["node", "npm"]) rmSync(join(project.lab, "bin", name));
    Object.assign(project.env, { PATH: `${project.lab}/bin:${WITHOUT_NODE}`, XDG_DATA_HOME: join(folder, "data") });
  }
  const { start } = project;
  project.start = (args, options) => start(args, { program: installed(source), ...options });
  return project;
}
