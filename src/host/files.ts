import {
  closeSync,
  existsSync,
  fstatSync,
  openSync,
  readdirSync,
  readFileSync,
  readSync,
  realpathSync,
  renameSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { basename, dirname, join } from "node:path";

/** Empty if there is no such file, or if a pipe or a device has its name. */
export const readOrEmpty = (file: string) =>
  existsSync(file) && statSync(file).isFile() ? readFileSync(file, "utf8") : "";

type Writing = { modeIfNew?: number; flush?: boolean };

/** In one step, so that neither a crash nor an editor ever finds half a file. A link to it stays a link. */
export function replaceFile(file: string, text: string, { modeIfNew, flush }: Writing = {}): void {
  const stats = statSync(file, { throwIfNoEntry: false });
  const real = stats ? realpathSync(file) : file;
  const part = join(dirname(real), `.${basename(real)}.autoloop`);
  writeFileSync(part, text, { mode: stats?.mode ?? modeIfNew, flush });
  renameSync(part, real);
}

/** For reading what may be missing or out of reach. */
export function orElse<T>(unreadable: T, attempt: () => T): T {
  try {
    return attempt();
  } catch {
    return unreadable;
  }
}

/** The last `most` bytes of a file. `isCut` says that it has more. */
export function readEnd(file: string, most: number): { text: string; isCut: boolean } {
  const descriptor = openSync(file, "r");
  try {
    const { size } = fstatSync(descriptor);
    const bytes = Buffer.allocUnsafe(Math.min(size, most));
    const length = readSync(descriptor, bytes, { position: size - bytes.length });
    return { text: bytes.toString("utf8", 0, length), isCut: size > most };
  } finally {
    closeSync(descriptor);
  }
}

/** Sorted. Empty if it cannot be listed. */
export const namesIn = (folder: string) => orElse([], () => readdirSync(folder).sort());

const statsOf = (path: string) => orElse(undefined, () => statSync(path, { throwIfNoEntry: false }));

export const isFile = (path: string) => statsOf(path)?.isFile() ?? false;

export const isFolder = (path: string) => statsOf(path)?.isDirectory() ?? false;
