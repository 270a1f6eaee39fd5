import { subscribe, unsubscribe } from "node:diagnostics_channel";
import { setFlagsFromString } from "node:v8";

/** Every spawn copies this process's page tables, so a small heap makes for quick rounds. */
export function keepHeapSmall(): void {
  setFlagsFromString("--semi-space-growth-factor=1");
  // V8 refuses code that was cached under other flags, and what is loaded by now is cached at exit.
  process.prependOnceListener("exit", () => setFlagsFromString("--semi-space-growth-factor=2"));
}

const REQUEST_SENT = "http.client.request.start";
const YOUNG_MS = 2_000;

/** In a short task V8's optimisers take more time than they win back. All cached code is loaded by the first request. */
export function holdOptimisersAfterRequest(): void {
  const release = () => setFlagsFromString("--maglev --turbofan");
  const hold = () => {
    setFlagsFromString("--no-maglev --no-turbofan");
    setTimeout(release, YOUNG_MS).unref();
    process.prependOnceListener("exit", release);
  };
  subscribe(REQUEST_SENT, function once() {
    unsubscribe(REQUEST_SENT, once);
    setImmediate(hold);
  });
}
