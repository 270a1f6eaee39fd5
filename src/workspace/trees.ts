/** Reading and combining stored trees. None of it touches anyone's files or index. */
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { decodeZ, type Git, joinZ, splitZ } from "./git.js";

export type Blob = { mode: string; id: string };
export type TreeChange = { path: string; before: Blob | null; after: Blob | null };
export type Overlay = { path: string; blob: Blob | null }[];

export const GITLINK = "160000";
const LARGEST_TEXT_BYTES = 4 * 2 ** 20;

export const emptyTree = (git: Git) => git.text(["hash-object", "-w", "-t", "tree", "--stdin"], { input: "" });

export async function changesBetween(git: Git, from: string, to: string): Promise<TreeChange[]> {
  if (from === to) return [];
  const raw = decodeZ((await git.run(["diff-tree", "-r", "-z", "--no-renames", from, to])).stdout);
  const blob = (mode = "", id = "") => (mode === "000000" ? null : { mode, id });
  return [...raw.matchAll(/:(\d+) (\d+) (\w+) (\w+) \w\0([^\0]+)\0/g)].map(
    ([, oldMode, mode, oldId, id, path = ""]) => ({
      path,
      before: blob(oldMode, oldId),
      after: blob(mode, id),
    }),
  );
}

export async function movesBetween(git: Git, from: string, to: string): Promise<[from: string, to: string][]> {
  const { stdout } = await git.run(["diff-tree", "-r", "-z", "-M", "--diff-filter=R", "--name-status", from, to]);
  return [...decodeZ(stdout).matchAll(/R\d+\0([^\0]+)\0([^\0]+)\0/g)].map(([, old = "", path = ""]) => [old, path]);
}

export async function diffStat(git: Git, from: string, to: string) {
  const lines = from === to ? [] : splitZ(await git.text(["diff-tree", "-r", "-z", "--numstat", from, to]));
  const rows = lines.map((line) => line.split("\t"));
  const sum = (column: number) => rows.reduce((total, row) => total + (Number(row[column]) || 0), 0);
  return { files: rows.map((row) => row.slice(2).join("\t")), insertions: sum(0), deletions: sum(1) };
}

export async function patch(git: Git, from: string, to: string, maxBytes?: number): Promise<Buffer> {
  return (await git.run(["diff-tree", "-r", "--patch", "--find-renames", from, to], { maxBytes })).stdout;
}

/** The text of each blob, by id. One too large to be source stands for itself by its id. */
export async function readBlobs(git: Git, blobs: (Blob | null)[]): Promise<Map<string, string>> {
  const ids = blobs.flatMap((blob) => (blob && blob.mode !== GITLINK ? [blob.id] : []));
  const texts = new Map(ids.map((id) => [id, id]));
  if (ids.length === 0) return texts;
  const sizes = await git.text(["cat-file", "--batch-check=%(objectsize)"], { input: `${ids.join("\n")}\n` });
  const wanted = sizes
    .split("\n")
    .flatMap((size, at) => (Number(size) <= LARGEST_TEXT_BYTES ? [{ id: ids[at], size }] : []));
  const { stdout } = await git.run(["cat-file", "--batch"], { input: wanted.map(({ id }) => `${id}\n`).join("") });
  let offset = 0;
  for (const { id = "", size } of wanted) {
    const start = stdout.indexOf(10, offset) + 1;
    texts.set(id, stdout.toString("utf8", start, start + Number(size)));
    offset = start + Number(size) + 1;
  }
  return texts;
}

export const writeBlob = (git: Git, content: string | Buffer) =>
  git.text(["hash-object", "-w", "--stdin"], { input: content });

export async function withTempDir<T>(use: (dir: string) => Promise<T>): Promise<T> {
  const dir = mkdtempSync(join(tmpdir(), "autoloop-"));
  try {
    return await use(dir);
  } finally {
    rmSync(dir, { recursive: true, force: true, maxRetries: 2 });
  }
}

function withIndexOf<T>(git: Git, tree: string, use: (git: Git) => Promise<T>): Promise<T> {
  return withTempDir(async (dir) => {
    const indexed = git.with({ GIT_INDEX_FILE: join(dir, "index") });
    await indexed.run(["read-tree", "--no-sparse-checkout", tree]);
    return use(indexed);
  });
}

export async function setEntries(git: Git, overlay: Overlay, idLength: number): Promise<void> {
  const entry = ({ path, blob }: Overlay[number]) => `${blob?.mode ?? 0} ${blob?.id ?? "0".repeat(idLength)}\t${path}`;
  await git.run(["update-index", "-z", "--index-info"], { input: joinZ(overlay.map(entry)) });
}

export async function overlayTree(git: Git, tree: string, overlay: Overlay): Promise<string> {
  if (overlay.length === 0) return tree;
  return withIndexOf(git, tree, async (indexed) => {
    await setEntries(indexed, overlay, tree.length);
    return indexed.text(["write-tree"]);
  });
}

export async function exportTree(git: Git, tree: string, dir: string): Promise<void> {
  await withIndexOf(git, tree, (indexed) => indexed.run(["checkout-index", "--all", `--prefix=${dir}/`]));
}

/** A working tree's files as they are now, without touching its index. */
export const workingTree = (git: Git) =>
  withIndexOf(git, "HEAD", async (indexed) => {
    await indexed.run(["add", "--all", "--ignore-errors"], { allow: [1] });
    return indexed.text(["write-tree"]);
  });

/** The first side, with the change from the second to the third. Undefined if they overlap. */
export async function mergeBlobs(
  git: Git,
  ...sides: [Blob | null, Blob | null, Blob | null]
): Promise<Blob | undefined> {
  const [first, , after] = sides;
  if (!first || !after || sides.some((blob) => !blob?.mode.startsWith("100"))) return undefined;
  const texts: Buffer[] = [];
  for (const blob of sides) texts.push((await git.run(["cat-file", "blob", blob?.id ?? ""])).stdout);
  const merged = await mergeTexts(git, texts).catch(() => null);
  return merged ? { mode: after.mode, id: await writeBlob(git, merged) } : undefined;
}

/** `git merge-file` over three texts. It rejects on a conflict. */
export const mergeTexts = (git: Git, sides: (string | Buffer)[], flags: string[] = []) =>
  withTempDir(async (dir) => {
    for (const [at, text] of sides.entries()) writeFileSync(join(dir, String(at)), text);
    const files = sides.map((_, at) => join(dir, String(at)));
    return (await git.run(["merge-file", "--stdout", ...flags, ...files])).stdout;
  });
