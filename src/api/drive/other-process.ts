/** One call across a process boundary: for a caller on a Node too old for the engine, or a run that is to outlive it. */

import { spawn } from "node:child_process";
import { brokenEnvironment, type ErrorData, errorData, errorFrom } from "../../host/errors.js";
import { packageFile } from "../../host/package.js";
import type * as Operations from "../operations.js";
import type { driveAlone } from "./drive-alone.js";
import { listenerOf } from "./listener.js";
import type { LoopEvent, WatchOptions } from "./options.js";

type Served = typeof Operations & { driveAlone: typeof driveAlone };

/** `watchedAt` is the argument that had `signal` or `onEvent`, or -1. */
type Request = { name: keyof Served; args: unknown[]; watchedAt: number; aborted: boolean };
type Reply = { event: LoopEvent } | { value: unknown } | { error: ErrorData };

export function callElsewhere(name: Request["name"], args: unknown[]): Promise<unknown> {
  const watchedAt = args.findIndex((arg) => arg instanceof Object && ("signal" in arg || "onEvent" in arg));
  const { signal, onEvent, ...options } = (args[watchedAt] ?? {}) as WatchOptions;
  const child = spawn(packageFile("bin", "autoloop"), ["sdk-host"], {
    stdio: ["ignore", "ignore", "ignore", "ipc"],
    serialization: "advanced",
    detached: true,
  });
  const abort = () => child.send("abort", () => {});
  return new Promise((resolve, reject) => {
    const plain = args.map((arg, at) => (at === watchedAt ? options : arg));
    child.send({ name, args: plain, watchedAt, aborted: Boolean(signal?.aborted) } satisfies Request, () => {});
    signal?.addEventListener("abort", abort);
    child.on("message", (reply: Reply) => {
      if ("event" in reply) listenerOf({ onEvent })(reply.event);
      else if ("value" in reply) resolve(reply.value);
      else reject(errorFrom(reply.error));
    });
    child.once("error", reject);
    child.once("disconnect", () =>
      reject(brokenEnvironment("engine_died", "The engine's process ended.", "Resume the run.")),
    );
  }).finally(() => {
    signal?.removeEventListener("abort", abort);
    if (child.connected) child.disconnect();
    child.unref();
  });
}

/** The other end. If the caller goes away, its run is stopped in good order. */
export function serveOneCall(operations: Served): void {
  const controller = new AbortController();
  const reply = (message: Reply) => process.send?.(message, () => {});
  process.once("disconnect", () => controller.abort());
  process.on("message", async (request: Request | "abort") => {
    if (request === "abort" || request.aborted) controller.abort();
    if (request === "abort") return;
    const watch: WatchOptions = { signal: controller.signal, onEvent: (event) => reply({ event }) };
    const args = request.args.map((arg, at) => (at === request.watchedAt ? { ...(arg as object), ...watch } : arg));
    try {
      reply({ value: await Reflect.apply(operations[request.name], undefined, args) });
    } catch (error) {
      reply({ error: errorData(error) });
    }
  });
}
