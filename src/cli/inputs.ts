import type { PlanOptions, ResumeOptions } from "../api/drive/options.js";
import { decodeText, readEditedOrEmpty } from "../host/edited.js";
import { badInput } from "../host/errors.js";
import { isFile, orElse } from "../host/files.js";
import type { Flags } from "./table.js";
import { LOOPY_SETTINGS } from "./tables/loopy.js";

/** Above the longest goal in any script; the API states the limit. */
const MOST_GOAL_BYTES = 4 * 2 ** 20;

/** Flags are the SDK's options by another spelling, and the API checks their values. */
export function optionsOf({ "agent-arg": agentArgs, ...flags }: Flags): PlanOptions & ResumeOptions {
  const camel = (name: string) => name.replace(/-(\w)/g, (_, letter: string) => letter.toUpperCase());
  const { own = [], loopy = [] } = Object.groupBy(Object.entries(flags), ([name]) =>
    name in LOOPY_SETTINGS ? "loopy" : "own",
  );
  const spelled = (entries: typeof own) => Object.fromEntries(entries.map(([name, value]) => [camel(name), value]));
  return { agentArgs, ...spelled(own), loopy: spelled(loopy) as PlanOptions["loopy"] };
}

/** Words as they are, or the text of `@FILE`, or stdin for `-`. */
export async function readText(words: string[]): Promise<string> {
  const text = words.join(" ");
  const file = text.startsWith("@") && words.length === 1 ? text.slice(1) : null;
  if (file && isFile(file)) return readEditedOrEmpty(file, { code: "bad_text" }).replace(/\r\n?/g, "\n");
  if (file && !/\s/.test(file)) throw badInput("no_file", `There is no file ${file}.`, "Check the path.");
  if (text !== "-") return text;
  const chunks: Buffer[] = [];
  let bytes = 0;
  for await (const chunk of process.stdin) {
    chunks.push(chunk);
    bytes += chunk.length;
    if (bytes > MOST_GOAL_BYTES) break;
  }
  return decodeText(Buffer.concat(chunks)).replace(/\r\n?/g, "\n");
}

/** `key=value`. Quotes around the value are the shell's business, but a list may be written as in TOML. */
export function readAssignment(word: string): [key: string, value: string | string[]] {
  const [, key, value = ""] = /^\s*([^=\s]+)\s*=(.*)$/s.exec(word) ?? [];
  if (!key)
    throw badInput("bad_value", `"${word}" sets nothing.`, "Write key=value, such as event_loop.max_iterations=5.");
  const list: unknown = value.startsWith("[") && orElse(null, () => JSON.parse(value));
  return [key, Array.isArray(list) ? list.map(String) : value];
}
