/** Heavy libraries load when a tool first needs them. */
import { createRequire } from "node:module";
import { join } from "node:path";
import { Worker } from "node:worker_threads";
import { packageFile } from "../../host/package.js";

const WORKER_SECONDS = 30;
const WORKER_HEAP_MB = 512;

/** From the package's own folder, as the bundle may be in a cache. */
export const nativeLibrary = <Module>(name: string): Module => createRequire(packageFile("package.json"))(name);

/** Runs a script of workers/ in a thread, where no input can stall the engine or leave it holding memory. */
export async function inWorker<Output>(script: string, input: unknown, signal: AbortSignal): Promise<Output> {
  signal.throwIfAborted();
  // The bundle has a workers/ too.
  const worker = new Worker(join(import.meta.dirname, "workers", `${script}.js`), {
    workerData: input,
    resourceLimits: { maxOldGenerationSizeMb: WORKER_HEAP_MB },
    env: {},
    execArgv: [],
    // Libraries print their warnings, and stdout may be JSON.
    stdout: true,
    stderr: true,
  });
  const { promise, resolve, reject } = Promise.withResolvers<Output>();
  const interrupt = () => reject(signal.reason);
  const timer = setTimeout(reject, WORKER_SECONDS * 1000, new Error(`Gave up after ${WORKER_SECONDS} seconds.`));
  signal.addEventListener("abort", interrupt);
  worker.once("message", resolve).on("error", reject);
  try {
    return await promise;
  } finally {
    clearTimeout(timer);
    signal.removeEventListener("abort", interrupt);
    await worker.terminate();
  }
}
