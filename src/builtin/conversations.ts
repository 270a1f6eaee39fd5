/** Listing and finding saved conversations, aloop's among them. */

import { existsSync, renameSync, rmSync, statSync, writeFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { listSome, oneLine } from "../core/format.js";
import { DAY_MS } from "../core/time.js";
import { badInput } from "../host/errors.js";
import { namesIn, orElse } from "../host/files.js";
import { privateDir } from "../host/home.js";
import { readAloopSession } from "./aloop-session.js";
import { readStart } from "./context/places.js";
import { Conversation, conversationFile, conversationsDir, type Heading } from "./conversation.js";
import { aloopHomes } from "./home.js";
import { isRequest, textOf } from "./messages.js";

const KEPT_DAYS = 30;

export type Listed = { id: string; title: string /** Empty for one of aloop's. */; dir: string; updatedAt: number };

type Saved = { id: string; file: string; updatedAt: number };

const isAloops = ({ file }: Saved) => file.endsWith(".yaml");
const saved = (id: string, file: string): Saved[] =>
  orElse([], () => [statSync(file)]).flatMap((stats) => (stats.isFile() ? { id, file, updatedAt: stats.mtimeMs } : []));

const startOf = (file: string) => readStart(file, 8192);

const ours = (env: NodeJS.ProcessEnv, of: "chats" | "rounds", prefix = "") =>
  namesIn(conversationsDir(env, of))
    .filter((name) => name.endsWith(".jsonl") && name.startsWith(prefix))
    .flatMap((name) => saved(basename(name, ".jsonl"), join(conversationsDir(env, of), name)));

/** The newest first. One of aloop's that has been resumed here is listed once, as ours. */
function chats(env: NodeJS.ProcessEnv): Saved[] {
  const theirs = aloopHomes(env).flatMap((home) =>
    namesIn(join(home, "sessions")).flatMap((name) => {
      const file = join(home, "sessions", name, "session.yaml");
      const id = orElse(null, () => /^id: *['"]?([\w-]+)/m.exec(startOf(file))?.[1] ?? /_([\w-]+)$/.exec(name)?.[1]);
      return id ? saved(id.toLowerCase(), file) : [];
    }),
  );
  const byId = new Map([...theirs, ...ours(env, "chats")].map((one) => [one.id, one]));
  return [...byId.values()].sort((a, b) => b.updatedAt - a.updatedAt);
}

function describe(one: Saved): Listed {
  const { id, file, updatedAt } = one;
  const heading = orElse({ title: "(unreadable)", dir: "" }, (): Omit<Heading, "type"> => {
    if (!isAloops(one)) return JSON.parse(startOf(file).split("\n", 1).join());
    const request = readAloopSession(file).find(isRequest);
    return { title: request ? oneLine(textOf(request), 100) : "", dir: "" };
  });
  return { id, title: heading.title, dir: heading.dir, updatedAt };
}

/** The newest first. */
export const listConversations = (env: NodeJS.ProcessEnv, most = 20): Listed[] =>
  chats(env).slice(0, most).map(describe);

/** With no prefix, the latest. A round's conversation is found only by its id. */
export function findConversation(env: NodeJS.ProcessEnv, prefix?: string | null): Conversation {
  const typed = prefix?.trim().toLowerCase();
  const matching = typed ? chats(env).filter(({ id }) => id.startsWith(typed)) : chats(env).slice(0, 1);
  const [found, ...others] = typed && matching.length === 0 ? ours(env, "rounds", typed) : matching;
  if (!found) {
    const latest = chats(env).map(({ id }) => id.slice(0, 8));
    const next = latest.length > 0 ? `The latest are ${listSome(latest)}.` : "Start one with `autoloop chat`.";
    throw badInput(
      "unknown_conversation",
      typed ? `No conversation's id starts with "${typed}".` : "There is no saved conversation.",
      next,
    );
  }
  if (others.length > 0) {
    const ids = listSome([found, ...others].map(({ id }) => id));
    throw badInput(
      "ambiguous_conversation",
      `Several conversations start with "${typed}": ${ids}.`,
      "Give more of the id.",
    );
  }
  return new Conversation(isAloops(found) ? imported(env, found) : found.file);
}

/** By its whole id. */
export function conversationWithId(env: NodeJS.ProcessEnv, id: string): Conversation | null {
  const file = (["rounds", "chats"] as const)
    .map((of) => conversationFile(env, of, basename(id)))
    .find((one) => existsSync(one));
  return file ? new Conversation(file) : null;
}

/** Removes rounds' conversations that have long been unused, and output that a crash left. It looks once a day. */
export function sweepConversations(env: NodeJS.ProcessEnv): void {
  const ageMs = (path: string) => Date.now() - (statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0);
  const mark = join(privateDir(conversationsDir(env, "rounds")), ".swept");
  if (ageMs(mark) < DAY_MS) return;
  writeFileSync(mark, "");
  for (const dir of [conversationsDir(env, "rounds"), conversationsDir(env, "output")]) {
    for (const path of namesIn(dir).map((name) => join(dir, name)))
      if (ageMs(path) > KEPT_DAYS * DAY_MS) rmSync(path, { recursive: true, force: true });
  }
}

/** aloop's own file is left as it is. The copy appears whole or not at all. */
function imported(env: NodeJS.ProcessEnv, { id, file }: Saved): string {
  const messages = readAloopSession(file);
  const target = conversationFile(env, "chats", id);
  const part = join(dirname(target), `${id}.part`);
  rmSync(part, { force: true });
  const request = messages.find(isRequest);
  const copy = new Conversation(part, "", request && textOf(request));
  copy.save();
  for (const message of messages) copy.add(message);
  renameSync(part, target);
  return target;
}
