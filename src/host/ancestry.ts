/** Notes on running processes that their descendants can find, whatever has become of their variables. */

import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { namesIn, orElse } from "./files.js";
import { privateDir } from "./home.js";
import { statOf } from "./process-tree.js";

const folderIn = (home: string) => join(home, "agents");

const swept = new Set<string>();

/** Removes the notes that a killed engine left. */
function sweep(home: string): void {
  swept.add(home);
  for (const name of namesIn(folderIn(home))) {
    const isAlive = orElse(false, () => process.kill(Number.parseInt(name, 10), 0));
    if (!isAlive) rmSync(join(folderIn(home), name), { force: true });
  }
}

/** It is named after a child and its parent together, so a pid that is used again does not inherit it. */
export function noteChild(home: string, pid: number, note: string): Disposable {
  if (!swept.has(home)) sweep(home);
  const file = join(privateDir(folderIn(home)), `${process.pid}.${pid}`);
  writeFileSync(file, note, { mode: 0o600 });
  return { [Symbol.dispose]: () => rmSync(file, { force: true }) };
}

/** The note on this process, an ancestor, or the leader of the session of either, which an orphan still has. */
export function inheritedNote(home: string): string | null {
  const noted = namesIn(folderIn(home));
  if (noted.length === 0) return null;
  const kinOf = process.platform === "linux" ? statOf : fromPs();
  const line = new Set([process.pid]);
  for (const pid of line) {
    const { parent, session } = kinOf(pid);
    const name = `${parent}.${pid}`;
    if (noted.includes(name)) return orElse(null, () => readFileSync(join(folderIn(home), name), "utf8"));
    for (const other of [parent, session]) if (other > 1) line.add(other);
  }
  return null;
}

/** Those that are still alive. Linux only. */
export const notedChildren = (home: string) =>
  namesIn(folderIn(home)).flatMap((name) => {
    const pid = Number(name.split(".")[1]);
    const note =
      name === `${statOf(pid).parent}.${pid}` && orElse("", () => readFileSync(join(folderIn(home), name), "utf8"));
    return note ? [{ pid, note }] : [];
  });

function fromPs() {
  const { execFileSync } = process.getBuiltinModule("node:child_process");
  const table = orElse("", () => execFileSync("/bin/ps", ["-axo", "pid=,ppid=,pgid="]).toString());
  return (pid: number) => {
    const [, parent, group] = new RegExp(`^ *${pid} +(\\d+) +(\\d+)`, "m").exec(table) ?? [];
    return { parent: Number(parent), session: Number(group) };
  };
}
