import { existsSync, read as readBytes, readdirSync, type Stats, statSync } from "node:fs";
import { promisify } from "node:util";
import * as v from "valibot";
import { clip, plural } from "../../core/format.js";
import { decoderFor } from "../../host/edited.js";
import { HIDDEN_KEY } from "../secrets.js";
import type { Tool, ToolContext } from "../tool.js";
import { defineTool, filled, maybe, whole } from "./define.js";
import { diffOf } from "./diff.js";
import { existing, LARGEST_EDITED_BYTES, openReal, readWhole, writeWhole } from "./disk.js";
import { fitted, LONGEST_RESULT } from "./long-output.js";
import type { Reach } from "./reach.js";
import { inStyleOf, replaceIn } from "./replace.js";

/** A batch of lines at a time, in flat memory: of a very long line, only enough is kept to show that it is one. */
async function* linesOf(descriptor: number, name: string, signal: AbortSignal): AsyncGenerator<string[]> {
  const buffer = Buffer.allocUnsafe(2 ** 16);
  let decoder: InstanceType<typeof TextDecoder> | undefined;
  let open = "";
  for (;;) {
    signal.throwIfAborted();
    const { bytesRead } = await promisify(readBytes)(descriptor, buffer, 0, buffer.length, null);
    if (bytesRead === 0) break;
    const isFirst = !decoder;
    decoder ??= decoderFor(buffer.subarray(0, bytesRead));
    const text = decoder.decode(buffer.subarray(0, bytesRead), { stream: true });
    if (isFirst && text.includes("\0")) throw new Error(`${name} is a binary file. Inspect it with a command.`);
    if (open.length > LONGEST_RESULT && !text.includes("\n")) continue;
    const lines = (open + text).split(/\r?\n/);
    open = (lines.pop() ?? "").slice(0, LONGEST_RESULT + 1);
    yield lines;
  }
  if (open) yield [open];
}

async function page(batches: AsyncIterable<string[]>, first: number, most: number): Promise<string> {
  const shown: string[] = [];
  let [number, room] = [0, LONGEST_RESULT];
  for await (const lines of batches) {
    for (const line of lines) {
      if (++number < first) continue;
      if (shown.length === most || (shown.length > 0 && line.length > room))
        return `${shown.join("\n")}\n[Lines ${first}-${number - 1}. There is more from offset ${number}.]`;
      const cut = `\n[Line ${number} is cut here. A command can show the rest of it.]`;
      shown.push(line.length > room ? line.slice(0, room).toWellFormed() + cut : line);
      room -= line.length + 1;
    }
  }
  if (number === 0) return "[The file is empty.]";
  if (shown.length === 0) throw new Error(`offset ${first} is past the end: the file has ${plural(number, "line")}.`);
  return shown.join("\n");
}

const stampOf = ({ size, mtimeMs }: Stats) => `${size} ${mtimeMs}`;

/** A file that the model never looked at is not one that it remembers wrongly. */
const isStale = (real: string, { seen }: ToolContext) => ![undefined, stampOf(statSync(real))].includes(seen.get(real));

export const fileTools = (reach: Reach): Tool[] => [
  defineTool({
    name: "read",
    description: "Read a text file, or list a folder. offset is the first line, from 1; limit counts lines.",
    input: { path: filled, offset: maybe(whole(0), 1), limit: maybe(whole(1), 2000) },
    effect: () => "read",
    summary: ({ path }) => `read ${path}`,
    async run({ path, offset, limit }, context) {
      const real = existing(reach.toRead(path, context), path);
      using file = openReal(real);
      if (file.stats.isDirectory()) {
        const entries = readdirSync(file.path, { withFileTypes: true });
        const names = entries.map((entry) => entry.name + (entry.isDirectory() ? "/" : ""));
        return { text: fitted(names.sort().join("\n"), context) || "[The folder is empty.]" };
      }
      if (!file.stats.isFile()) throw new Error(`${path} is not a regular file.`);
      context.seen.set(real, stampOf(file.stats));
      return { text: await page(linesOf(file.descriptor, path, context.signal), offset || 1, limit) };
    },
  }),
  defineTool({
    name: "write",
    description: "Create or replace a whole file, with its folders.",
    input: { path: filled, content: v.string() },
    effect: () => "edit",
    summary: ({ path }) => `write ${path}`,
    async run({ path, content }, context) {
      const real = reach.toWrite(path, context);
      const exists = existsSync(real);
      if (exists && isStale(real, context))
        throw new Error(`Not written: ${path} has changed since you last saw it. Read it again, and keep what is new.`);
      const before = exists && statSync(real).size <= LARGEST_EDITED_BYTES ? readWhole(real, path) : "";
      // The model has read the file with its key hidden, and a file of keys is seldom in git.
      if (before && content.includes(HIDDEN_KEY) && !before.includes(HIDDEN_KEY))
        throw new Error(`Not written: ${HIDDEN_KEY} would replace a real key in ${path}. Edit only the other lines.`);
      const after = inStyleOf(before, content);
      writeWhole(real, path, after);
      context.seen.set(real, stampOf(statSync(real)));
      // Or a model that set out to change them would believe that it had.
      const kept = after === content ? "" : " Its line endings and any BOM were kept: only a command changes those.";
      return { text: `${exists ? "Replaced" : "Created"} ${path}.${kept}`, diff: diffOf(path, before, after) };
    },
  }),
  defineTool({
    name: "edit",
    description: "Replace old_string in a file. It must match one place only, unless replace_all.",
    input: { path: filled, old_string: filled, new_string: v.string(), replace_all: maybe(v.boolean(), false) },
    effect: () => "edit",
    summary: ({ path }) => `edit ${path}`,
    async run({ path, old_string, new_string, replace_all }, context) {
      // Nothing is awaited between the read and the write, so sub-agents cannot undo each other's edits.
      const real = existing(reach.toWrite(path, context), path);
      const before = readWhole(real, path);
      const { content, line, places, exact } = replaceIn(before, {
        old: old_string,
        new: new_string,
        all: replace_all,
      });
      const wasStale = isStale(real, context);
      writeWhole(real, path, content);
      if (!wasStale) context.seen.set(real, stampOf(statSync(real)));
      const diff = diffOf(path, before, content);
      const done = `Edited ${path} ${places > 1 ? `in ${places} places` : `at line ${line}`}.`;
      return { text: exact ? done : `${done} The match was not exact, so check it:\n${clip(diff, 4000)}`, diff };
    },
  }),
];
