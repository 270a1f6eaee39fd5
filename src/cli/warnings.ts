import type { WatchOptions } from "../api/drive/options.js";
import { warn } from "./output.js";

/** Options for an operation that drives no run, and so has nothing else to tell. */
export const showWarnings: WatchOptions = { onEvent: (event) => event.type === "warning" && warn(event.message) };
