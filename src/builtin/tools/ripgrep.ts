import { statSync } from "node:fs";
import { basename, dirname, join, matchesGlob, relative } from "node:path";
import { lineSplitter } from "../../host/output.js";
import { isWithin } from "../../host/path.js";
import { unconfined } from "../../host/supervisor.js";
import { followLinks } from "../context/places.js";
import type { ToolContext } from "../tool.js";
import { existing } from "./disk.js";
import { nativeLibrary } from "./library.js";
import type { Reach } from "./reach.js";

const MOST_HITS = 10_000;
const TIMEOUT_MS = 60_000;
const SKIPPED = [".git", "node_modules", "__pycache__", ".venv"].map((name) => `--glob=!${name}`);
const ALWAYS = ["--no-config", "--no-require-git", "--no-messages", "--hidden", "--sort=path", ...SKIPPED];

/** `name` is the file's path as the model should see it, and `text` what ripgrep said of it. */
export type Hit = { real: string; name: string; text: string };
export type Search = { path: string; glob?: string | null | undefined; args: string[] };

/** ripgrep's own --glob would bring ignored files back, so it is told only of the name, as a type. */
function globFilter(given: string) {
  const glob = given.replace(/^!?(\.\/)?/, "");
  const isNegated = given.startsWith("!");
  const name = basename(glob);
  const isPlain = !isNegated && /^[^{}:]*(\{[^{}:]*\})?[^{}:]*$/.test(name) && !name.includes("**");
  // A wildcard does not match a leading dot.
  const undotted = (path: string) => path.replace(/(^|[/{,])\./g, "$1\u2024");
  const pattern = undotted(glob.includes("/") ? glob : `**/${glob}`);
  return {
    args: isPlain ? [`--type-add=asked:${name}`, "--type=asked"] : [],
    matches: (path: string) => (isPlain && name === glob) || matchesGlob(undotted(path), pattern) !== isNegated,
  };
}

/** A hit is a line of output, in which `--null` parts the file from the text. Links are not followed. */
export async function ripgrep({ path, glob, args }: Search, reach: Reach, context: ToolContext) {
  const [start, workspace] = [existing(reach.toRead(path, context), path), followLinks(context.dir)];
  const stats = statSync(start);
  if (!stats.isFile() && !stats.isDirectory()) throw new Error(`${path} is not a regular file.`);
  const [dir, target] = stats.isFile() ? [dirname(start), `./${basename(start)}`] : [start, "."];
  const filter = globFilter((stats.isDirectory() && glob) || "*");
  const mayRead = reach.mayRead(context);
  const hits: Hit[] = [];
  const take = (line: string) => {
    const [file = "", text = ""] = line.split("\0", 2);
    if (hits.length >= MOST_HITS || !file.startsWith("./")) return;
    const real = join(dir, file);
    if (mayRead(real) && filter.matches(file.slice(2)))
      hits.push({ real, name: isWithin(workspace, real) ? relative(workspace, real) : real, text });
  };
  const lines = lineSplitter(take);
  const { rgPath } = nativeLibrary<typeof import("@vscode/ripgrep")>("@vscode/ripgrep");
  // A sandbox may hide saved output and skills.
  const confine = isWithin(workspace, start) ? context.confine : unconfined;
  let complaint = "";
  const { code, cutoff } = await context.supervisor.run({
    argv: confine([rgPath, ...ALWAYS, ...filter.args, ...args, target]),
    dir,
    env: context.env,
    stdin: null,
    timeoutMs: TIMEOUT_MS,
    signal: context.signal,
    watch: () => (hits.length >= MOST_HITS ? "done" : null),
    onOutput(stream, chunk) {
      if (stream === "stderr") complaint = (complaint + chunk).slice(0, 1000);
      else if (hits.length < MOST_HITS) lines.write(chunk);
    },
  });
  context.signal.throwIfAborted();
  if (code !== 0 && hits.length === 0 && complaint && !complaint.includes("No files were searched"))
    throw new Error(complaint.trim());
  return { hits, isWhole: !cutoff && hits.length < MOST_HITS };
}
