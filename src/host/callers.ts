/** Whether the other end of a TCP connection is an agent, or a process that one started. Only Linux says. */
import { readlinkSync } from "node:fs";
import type { Socket } from "node:net";
import { notedChildren } from "./ancestry.js";
import { namesIn, orElse, readOrEmpty } from "./files.js";
import { runDir } from "./home.js";
import { type Family, members } from "./process-tree.js";

/** An agent comes with the note on its process. One who has `gone` hung up too soon to be known. */
export type Caller = { kind: "agent"; note: string } | { kind: "outsider" | "gone" };

const OUTSIDER: Caller = { kind: "outsider" };

/**
 * Each connection is looked up once, those that arrive together share the look, and with no agent at work there is
 * none. A `quick` finder is for a flood of connections: it reads the kernel's slow table only when an agent has opened
 * a socket, so it knows agents that hide nothing, and its `gone` means only that the caller is not one of them.
 */
export function callerFinder(home: string, { quick = false } = {}): (socket: Socket) => Caller {
  const known = new WeakMap<Socket, Caller>();
  let shared: ((socket: Socket) => Caller) | undefined;
  let [held, table] = [new Set<string>(), ""];

  function look(): (socket: Socket) => Caller {
    const agents = process.platform === "linux" ? notedChildren(home) : [];
    if (agents.length === 0) return () => OUTSIDER;
    const before = held;
    // Descriptors are read first, so a socket that is closed meanwhile shows in the table as having no owner.
    held = socketsOf({ marker: markerOf(runDir(home, "")), leaders: agents.map(({ pid }) => pid), young: quick });
    if (!quick || [...held].some((link) => !before.has(link)))
      table = ["tcp", "tcp6"].map((name) => orElse("", () => readOrEmpty(`/proc/net/${name}`))).join("");
    return ({ remotePort, localPort }) => {
      const inode = inodeIn(table, remotePort, localPort);
      if (inode === "0" || (table && !inode && !inodeIn(table, localPort, remotePort))) return { kind: "gone" };
      const link = `socket:[${inode}]`;
      if (!held.has(link)) return OUTSIDER;
      const agent = agents.find(({ pid, note }) => socketsOf({ marker: markerOf(note), leaders: [pid] }).has(link));
      return agent ? { kind: "agent", note: agent.note } : { kind: "gone" };
    };
  }

  return (socket) => {
    const earlier = known.get(socket);
    if (earlier) return earlier;
    if (!shared) setImmediate(() => (shared = undefined));
    shared ??= look();
    const caller = shared(socket);
    known.set(socket, caller);
    return caller;
  };
}

/** Of the socket between two ports. State 06 is what an earlier connection between them leaves behind. */
const inodeIn = (table: string, from = 0, to = 0) =>
  new RegExp(`:${hex(from)} \\w+:${hex(to)} (?!06)(?:\\S+ +){6}(\\d+)`).exec(table)?.[1];

const markerOf = (contextFile: string) => `AUTOLOOP_CONTEXT=${contextFile}`;

const hex = (port: number) => port.toString(16).toUpperCase().padStart(4, "0");

const socketsOf = (family: Family) =>
  new Set(
    members(family, [])
      .flatMap(({ pid }) => linksOf(pid))
      .filter((link) => link.startsWith("socket:")),
  );

const linksOf = (pid: number) =>
  namesIn(`/proc/${pid}/fd`).map((fd) => orElse("", () => readlinkSync(`/proc/${pid}/fd/${fd}`)));
