/** The folder for a run's working notes. */
import { createHash } from "node:crypto";
import { lstatSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { orElse } from "../host/files.js";
import { privateDir } from "../host/home.js";
import { unseenDir } from "./repository.js";

const MOST_NOTES = 200;
const LARGEST_READ_BYTES = 2 ** 18;

export const notesPath = (root: string, runId: string) => join(root, ".autoloop", "runs", runId);

/** It ignores itself, and is made again if an agent tidies it away. */
export function notesDir(root: string, runId: string): string {
  const dir = notesPath(root, runId);
  unseenDir(dirname(dir));
  return privateDir(dir);
}

/** Its files, from the top down. An agent may have cloned a repository there, so the walk is bounded. */
export function listNotes(dir: string): string[] {
  const [files, folders]: [string[], string[]] = [[], [""]];
  for (const folder of folders) {
    if (files.length >= MOST_NOTES) break;
    for (const entry of orElse([], () => readdirSync(join(dir, folder), { withFileTypes: true }))) {
      if (entry.isFile()) files.push(join(folder, entry.name));
      else if (entry.isDirectory() && folders.length < MOST_NOTES) folders.push(join(folder, entry.name));
    }
  }
  return files.slice(0, MOST_NOTES);
}

/** Writing the same words again leaves it as it was. */
export function fingerprint(dir: string): string {
  const sum = createHash("sha1");
  for (const name of listNotes(dir)) {
    const file = join(dir, name);
    const size = orElse(0, () => lstatSync(file).size);
    sum
      .update(`${name}\0${size}\0`)
      .update(size > LARGEST_READ_BYTES ? "" : orElse<string | Buffer>("", () => readFileSync(file)));
  }
  return sum.digest("hex");
}
