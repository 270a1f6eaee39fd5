import { setFlagsFromString } from "node:v8";

/** Every spawn copies this process's page tables, so a small heap makes for quick rounds. */
export function keepHeapSmall(): void {
  setFlagsFromString("--semi-space-growth-factor=1");
  // V8 refuses code that was cached under other flags, and what is loaded by now is cached at exit.
  process.prependOnceListener("exit", () => setFlagsFromString("--semi-space-growth-factor=2"));
}
