import { closeSync, existsSync, lstatSync, openSync, readlinkSync, readSync, realpathSync, statSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { decoderFor } from "../../host/edited.js";
import { orElse } from "../../host/files.js";
import { userHome } from "../../host/home.js";

const MOST_LINKS = 40;

/** As a shell would take it, typed in `dir`. */
export const typedPath = (path: string, dir: string, env: NodeJS.ProcessEnv) =>
  resolve(
    dir,
    path.replace(/^~(?=\/|$)/, () => userHome(env)),
  );

/** Where a path leads, even if nothing is there yet or a link on the way dangles. */
export function followLinks(path: string, links = 0): string {
  // Most of these paths do not exist, and to throw costs more than to look.
  const real = existsSync(path) ? orElse(null, () => realpathSync.native(path)) : null;
  if (real !== null) return real;
  if (links > MOST_LINKS) throw new Error(`${path} is a loop of symbolic links.`);
  const folder = followLinks(dirname(path), links);
  const target = orElse(null, () => (lstatSync(path, { throwIfNoEntry: false }) ? readlinkSync(path) : null));
  return target === null ? join(folder, basename(path)) : followLinks(resolve(folder, target), links + 1);
}

/** The start of a text file that a person wrote, without its BOM and carriage returns. Says so if there is more. */
export function readStart(file: string, mostBytes: number): string {
  const stats = statSync(file);
  if (!stats.isFile()) throw new Error(`${file} is not a regular file.`);
  const bytes = Buffer.alloc(Math.min(stats.size, mostBytes));
  const descriptor = openSync(file, "r");
  using _ = { [Symbol.dispose]: () => closeSync(descriptor) };
  readSync(descriptor, bytes);
  const text = decoderFor(bytes).decode(bytes, { stream: true }).replace(/\r\n?/g, "\n");
  return stats.size > mostBytes ? `${text}\n[Cut. The rest is in ${file}.]` : text;
}
