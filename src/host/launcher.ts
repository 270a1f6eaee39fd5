/**
 * Starts short helper programs through shells that stay. A spawn from Node copies its page tables on the main
 * thread, and costs more than most git commands do; a plan makes twenty of those an item.
 */

import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import type { Readable } from "node:stream";
import { randomId } from "./id.js";
import { shellQuote } from "./shell.js";

export type Finished = { code: number; stdout: Buffer; stderr: Buffer };

/** Ends each program's output on both streams, followed by its exit code in three digits. */
const END = `autoloop-${randomId(32)}`;

export class Launcher {
  readonly #env: NodeJS.ProcessEnv;
  #idle: ChildProcessWithoutNullStreams[] = [];
  #isClosed = false;

  constructor(env: NodeJS.ProcessEnv) {
    this.#env = env;
  }

  /** With no stdin. As in a shell, 127 means that it could not be started. */
  async run(argv: string[], dir: string, variables: NodeJS.ProcessEnv): Promise<Finished> {
    const shell = this.#idle.pop() ?? this.#start();
    const assignments = Object.entries(variables).map(([name, value = ""]) => `${name}=${shellQuote(value)}`);
    const command = [...assignments, ...argv.map(shellQuote)].join(" ");
    const ends = `printf ${END}%03d $?; printf ${END}000 >&2`;
    shell.stdin.write(`if cd -P ${shellQuote(dir)}; then ${command} </dev/null; else (exit 127); fi; ${ends}\n`);
    const [stdout, stderr] = await Promise.all([upToEnd(shell.stdout), upToEnd(shell.stderr)]);
    if (this.#isClosed) dismiss(shell);
    else this.#idle.push(shell);
    return { code: stdout.code, stdout: stdout.bytes, stderr: stderr.bytes };
  }

  close(): void {
    this.#isClosed = true;
    for (const shell of this.#idle.splice(0)) dismiss(shell);
  }

  #start(): ChildProcessWithoutNullStreams {
    // Detached, so that a Ctrl+C at the terminal cuts nothing short. It exits when its stdin closes.
    const shell = spawn("/bin/sh", [], { cwd: "/", env: this.#env, detached: true });
    const forget = () => {
      this.#idle = this.#idle.filter((other) => other !== shell);
    };
    shell.on("error", forget).on("exit", forget).stdin.on("error", forget);
    return shell;
  }
}

/** It exits at the end of its input, and nobody waits for that. */
function dismiss(shell: ChildProcessWithoutNullStreams): void {
  for (const pipe of shell.stdio) pipe?.destroy();
  shell.unref();
}

function upToEnd(stream: Readable): Promise<{ bytes: Buffer; code: number }> {
  return new Promise((resolve, reject) => {
    const chunks: Buffer[] = [];
    let tail = "";
    const onClose = () => reject(new Error("a helper shell was ended from outside"));
    const onData = (chunk: Buffer) => {
      chunks.push(chunk);
      tail = (tail + chunk.subarray(-END.length - 3).toString("latin1")).slice(-END.length - 3);
      if (!tail.startsWith(END) || tail.length < END.length + 3) return;
      stream.off("data", onData).off("close", onClose);
      resolve({ bytes: Buffer.concat(chunks).subarray(0, -tail.length), code: Number(tail.slice(-3)) });
    };
    stream.on("data", onData).once("close", onClose);
  });
}
