/** What the templates' scripts share. Each is a rule's command: it reads the context file, and prints a last message. */

import { spawnSync } from "node:child_process";
import { clip, oneLine } from "../../core/format.js";
import { jsonObject } from "../../core/json.js";
import { withoutDatabase } from "../../host/database-url.js";
import { badInput, brokenEnvironment, explain } from "../../host/errors.js";
import { readOrEmpty } from "../../host/files.js";
import type { Incoming, JobContext } from "../../hub/job.js";
import type { Place } from "../drive/options.js";

export type Call = { place: Place; context: JobContext; settings: Record<string, string> };

/** The first line of a last message, and its receipt. */
export type Said = {
  line: string;
  events?: (Pick<Incoming, "id" | "type"> & Partial<Pick<Incoming, "subject" | "summary" | "detail" | "link">>)[];
  ask?: { title: string; text: string; options: string[]; key: string }[];
  notice?: { title: string; text: string; key?: string; fyi?: boolean }[];
  resolve?: { card: number; reason: string }[];
  later?: ({ key: string; at: string; about: string } | { key: string; cancel: true })[];
};

export type Script = (call: Call) => Promise<Said>;

/** Fits the `detail` of an event and the `text` of a card. */
export const fitted = (text: string) => clip(text, 3_900);

export function pairsOf(words: string[]): Record<string, string> {
  return Object.fromEntries(
    words.map((word) => {
      const [, key, value = ""] = /^([^=]+)=(.*)$/s.exec(word) ?? [];
      if (key) return [key, value];
      throw badInput("bad_value", `"${word}" sets nothing.`, "Write it as KEY=VALUE.");
    }),
  );
}

/** Runs a command that the user wrote. What comes from an event reaches it on stdin or in a variable, never as text of its own. */
export function shell({ dir, env }: Place, command: string, input = "", variables = {}): string {
  const options = {
    cwd: dir,
    env: { ...withoutDatabase(env), ...variables },
    input,
    encoding: "utf8",
    maxBuffer: 2 ** 24,
  } as const;
  const { status, stdout, stderr, error } = spawnSync("sh", ["-c", command], options);
  if (status === 0) return stdout;
  const said = oneLine(stderr || error?.message || stdout, 200);
  const ended = `\`${oneLine(command, 80)}\` failed with exit code ${status}`;
  throw brokenEnvironment("command_failed", `${ended}${said && `: ${said}`}.`, "Put that right.");
}

/** These may pass, so the hub's retries are enough. Any other failure needs a person, who is told at once. */
const PASSING = ["github_unavailable", "review_failed"];

export async function lastMessage(name: string, script: Script, settings: Call["settings"], place: Place) {
  const context = jsonObject(readOrEmpty(place.env.AGENT_AUTOLOOP_CONTEXT ?? "")) as JobContext | null;
  if (!context?.events)
    throw badInput(
      "not_a_job",
      `Only a rule can run \`${name}\`.`,
      "`autoloop rules add` lists the templates that do.",
    );
  const title = `\`${name}\` cannot go on`;
  let said: Said;
  try {
    said = await script({ place, context, settings });
    const mended = context.open.filter((card) => card.title === title);
    said.resolve = [...(said.resolve ?? []), ...mended.map(({ card }) => ({ card, reason: "It works again." }))];
  } catch (error) {
    const { code, message, next } = explain(error);
    const text = fitted(`${message} ${next}`);
    said = { line: `FAILED: ${text}`, notice: PASSING.includes(code) ? [] : [{ title, text, key: "trouble" }] };
  }
  const { line, ...receipt } = said;
  return [oneLine(line, 500), "```autoloop", JSON.stringify(receipt), "```"];
}
