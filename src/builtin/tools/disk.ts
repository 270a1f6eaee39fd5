/** Opens paths that `Reach` has passed. A running command may swap a folder for a link in between, so each is judged again. */
import { isUtf8 } from "node:buffer";
import {
  accessSync,
  closeSync,
  constants,
  existsSync,
  fchmodSync,
  fchownSync,
  fstatSync,
  lstatSync,
  mkdirSync,
  openSync,
  readFileSync,
  readlinkSync,
  renameSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { basename, dirname, join } from "node:path";
import { orElse } from "../../host/files.js";
import { randomId } from "../../host/id.js";

export const LARGEST_EDITED_BYTES = 8 * 2 ** 20;

export function existing(real: string, name: string): string {
  if (!existsSync(real)) throw new Error(`${name} does not exist. Look for it with glob.`);
  return real;
}

/** On Linux, `path` goes on naming what was opened, whatever is renamed meanwhile. */
export function openReal(real: string) {
  // Without O_NONBLOCK, opening a named pipe would wait for ever.
  const descriptor = openSync(real, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
  const link = `/proc/self/fd/${descriptor}`;
  const path = existsSync(link) ? link : real;
  if (path === link && readlinkSync(link) !== real) {
    closeSync(descriptor);
    throw new Error(`${real} moved while it was being opened. Try again.`);
  }
  return { descriptor, path, stats: fstatSync(descriptor), [Symbol.dispose]: () => closeSync(descriptor) };
}

/** With its BOM. Throws unless writing the text back would give the same bytes. */
export function readWhole(real: string, name: string): string {
  using file = openReal(real);
  if (!file.stats.isFile()) throw new Error(`${name} is not a regular file.`);
  if (file.stats.size > LARGEST_EDITED_BYTES)
    throw new Error(`${name} is larger than ${LARGEST_EDITED_BYTES / 2 ** 20} MB. Change it with a command.`);
  const bytes = readFileSync(file.descriptor);
  if (bytes.includes(0) || !isUtf8(bytes))
    throw new Error(`${name} is not UTF-8 text, and this tool would damage it. Change it with a command.`);
  return bytes.toString();
}

function openFolder(real: string): ReturnType<typeof openReal> {
  if (!existsSync(real)) {
    using parent = openFolder(dirname(real));
    mkdirSync(join(parent.path, basename(real)));
  }
  const folder = openReal(real);
  if (folder.stats.isDirectory()) return folder;
  folder[Symbol.dispose]();
  throw new Error(`${real} is a file, so nothing can be put inside it.`);
}

/** In one step, keeping the mode and, if this user may give it, the owner. */
export function writeWhole(real: string, name: string, content: string | Buffer): void {
  using folder = openFolder(dirname(real));
  const file = join(folder.path, basename(real));
  const before = lstatSync(file, { throwIfNoEntry: false });
  if (before && !before.isFile()) throw new Error(`${name} is not a regular file.`);
  const part = join(folder.path, `.autoloop-${randomId(12)}`);
  try {
    // A rename would replace even a read-only file.
    if (before) accessSync(file, constants.W_OK);
    const descriptor = openSync(part, "wx", before?.mode);
    using _ = { [Symbol.dispose]: () => closeSync(descriptor) };
    if (before) orElse(undefined, () => fchownSync(descriptor, before.uid, before.gid));
    if (before) fchmodSync(descriptor, before.mode);
    writeFileSync(descriptor, content);
    renameSync(part, file);
  } catch (error) {
    rmSync(part, { force: true });
    throw new Error(`${name} was not written: ${(error as Error).message.split(",", 1)}.`);
  }
}
