import type { WatchOptions } from "./options.js";

/** A fault in the caller's handler must not end the run. */
export function listenerOf<Event>({ onEvent }: { onEvent?: (event: Event) => void }): (event: Event) => void {
  return (event) => {
    try {
      onEvent?.(event);
    } catch (error) {
      process.emitWarning(error instanceof Error ? error : String(error));
    }
  };
}

export const warnerOf = (options: WatchOptions) => (message: string) =>
  listenerOf(options)({ type: "warning", message });
