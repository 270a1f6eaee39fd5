/** A preset's scans of a claim. They read what the whole run added, whether or not the agent has committed it. */
import { listSome } from "../core/format.js";
import type { Scan } from "../core/preset.js";
import { type Git, splitZ } from "./git.js";
import type { Repository } from "./repository.js";

const SECRET = [
  /-----BEGIN [A-Z ]*PRIVATE KEY-----/,
  /\b(?:AKIA|ASIA)[0-9A-Z]{16}\b/,
  /\b(?:gh[pousr]_|github_pat_|glpat-|xox[abprs]-|sk-|sk_live_|AIza)[\w-]{20,}/,
  /(?:password|passwd|secret|api[_-]?key|token)["']?\s{0,4}[:=]\s{0,4}["'](?=[^"'\s]{0,200}\d)[^"'\s$<{]{12,200}["']/i,
];

const PATTERNS: Record<Exclude<Scan, "clean_tree">, { what: string; patterns: RegExp[] }> = {
  todo: { what: "a note of unfinished work", patterns: [/\b(?:TODO|FIXME|XXX|HACK)\b/] },
  skipped_tests: {
    what: "a skipped or focused test",
    patterns: [
      /\b(?:it|test|describe|suite)\.(?:skip|only|todo)\b|\bx(?:it|describe|test)\(|\bskip: true|@(?:pytest\.mark|unittest)\.skip|\bt\.Skip|#\[ignore|@(?:Disabled|Ignore)\b/,
    ],
  },
  secrets: { what: "what looks like a secret", patterns: SECRET },
};

/** Each names its place, and never repeats the line: it may be a secret. */
export async function scan({ git, isGit }: Repository, scans: Scan[], from: string, to: string): Promise<string[]> {
  const rules = scans.flatMap((name) => (name === "clean_tree" ? [] : [PATTERNS[name]]));
  const added = rules.length > 0 ? await addedLines(git, from, to) : [];
  const found = rules.flatMap(({ what, patterns }) => {
    const places = added.filter(({ text }) => patterns.some((pattern) => pattern.test(text))).map(({ place }) => place);
    return places.length > 0 ? [`It adds ${what}: ${listSome(places, 10)}`] : [];
  });
  const dirty = isGit && scans.includes("clean_tree") ? await uncommitted(git) : [];
  return dirty.length > 0 ? [...found, `It leaves uncommitted changes: ${listSome(dirty, 10)}`] : found;
}

async function addedLines(git: Git, from: string, to: string) {
  const diff = await git.text(["diff-tree", "-r", "--unified=0", "--find-renames", "--no-prefix", from, to]);
  const added: { place: string; text: string }[] = [];
  let [path, number, isHeader] = ["", 0, false];
  for (const line of diff.split("\n")) {
    isHeader = line.startsWith("diff --git ") || (isHeader && !line.startsWith("@@"));
    if (isHeader) path = line.startsWith("+++ ") ? line.slice(4).trimEnd() : path;
    else if (line.startsWith("@@")) number = Number(/\+(\d+)/.exec(line)?.[1]);
    else if (line.startsWith("+")) added.push({ place: `${path}:${number++}`, text: line });
  }
  return added;
}

async function uncommitted(git: Git): Promise<string[]> {
  const entries = splitZ(await git.text(["status", "--porcelain", "-z", "--no-renames"]));
  return entries.map((entry) => entry.slice(3)).filter((path) => !/(^|\/)\.autoloop\//.test(path));
}
