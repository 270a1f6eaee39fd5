/** The wiki that autowiki builds in the current folder, and its queue of sources. */
import { isUtf8 } from "node:buffer";
import { existsSync, globSync, readFileSync, realpathSync } from "node:fs";
import { join, relative, resolve } from "node:path";
import { listSome, oneLine } from "../../core/format.js";
import { readEditedOrEmpty } from "../../host/edited.js";
import { badInput } from "../../host/errors.js";
import { orElse, replaceFile } from "../../host/files.js";
import type { Place } from "../drive/options.js";
import { checkWiki, isPage, type WikiReport } from "./okf.js";

/** The queue as the run found it, so that taking a line out of the user's file drops nothing. */
const keptQueue = (notes: string) => join(notes, "queue.txt");

function urlsIn(text: string, name: string): string[] {
  return text.split(/\r\n?|\n/).flatMap((line, at) => {
    const words = line.replace(/(^|\s)#.*/, "").match(/\S+/g) ?? [];
    if (words.every((word) => URL.canParse(word))) return words;
    const message = `${name}, line ${at + 1}: "${oneLine(line, 80)}" is not a URL.`;
    throw badInput("bad_queue", message, "Give one whole URL a line, with # before a comment.");
  });
}

/** Foundation sources come first. */
function readQueue({ dir, env }: Place, notes: string | undefined): string[] {
  const inFile = (file: string) => urlsIn(readEditedOrEmpty(resolve(dir, file)), file);
  const named = (variable: string) => {
    const file = env[variable];
    if (!file || existsSync(resolve(dir, file))) return file ? inFile(file) : [];
    throw badInput("bad_queue", `${variable} names ${file}, which does not exist.`, "Correct it, or unset it.");
  };
  return [
    ...new Set([
      ...named("AUTOWIKI_BASE_QUEUE_FILE"),
      ...inFile("queue.base.txt"),
      ...(notes ? inFile(keptQueue(notes)) : []),
      ...named("AUTOWIKI_QUEUE_FILE"),
      ...urlsIn(env.AUTOWIKI_QUEUE ?? "", "AUTOWIKI_QUEUE"),
      ...inFile("queue.txt"),
    ]),
  ];
}

/** Dot-files are no part of a wiki, and the glob leaves them out. */
const filesIn = (dir: string) =>
  globSync("**", { cwd: dir, withFileTypes: true, exclude: ({ name }) => name === "node_modules" })
    .filter((entry) => entry.isFile())
    .map(({ parentPath, name }) => relative(dir, resolve(dir, parentPath, name)))
    .sort();

function textOf(file: string): string | null {
  const bytes = readFileSync(file);
  return isUtf8(bytes) ? new TextDecoder().decode(bytes) : null;
}

/** Refuses what no agent could put right, and returns the queue. */
export function prepareWiki(notes: string, place: Place): string[] {
  const { dir, env } = place;
  const wanted = env.AUTOWIKI_PATH;
  if (wanted && orElse("", () => realpathSync(resolve(dir, wanted))) !== realpathSync(dir))
    throw badInput("not_a_wiki", `AUTOWIKI_PATH is ${wanted}, and this is ${dir}.`, "Run autowiki in that folder.");
  const index = join(dir, "index.md");
  const isNew = !existsSync(index);
  const strangers = isNew
    ? filesIn(dir).filter((path) => isPage(path) && !/^type:/m.test(textOf(join(dir, path)) ?? ""))
    : [];
  if (strangers.length > 0) {
    const message = `This folder would be the wiki, and has other Markdown: ${listSome(strangers, 3)}.`;
    throw badInput("not_a_wiki", message, "Run autowiki in a folder of its own.");
  }
  const queue = readQueue(place, notes);
  if (queue.length === 0)
    throw badInput("bad_queue", "There are no sources to read.", "Put one URL a line in queue.txt, in this folder.");
  replaceFile(keptQueue(notes), `${queue.join("\n")}\n`);
  if (isNew) replaceFile(index, `# ${oneLine(env.AUTOWIKI_NAME || "Wiki", 200)}\n`);
  return queue;
}

export const wikiReport = (notes: string | undefined, place: Place): WikiReport =>
  checkWiki(filesIn(place.dir), (path) => textOf(join(place.dir, path)), readQueue(place, notes));
