/** The dashboard with no hub behind it. */
import { readHubConfig } from "../hub/config.js";
import { withJournal } from "../journal/journal.js";
import { type PlaceOptions, personsPlace } from "./drive/options.js";
import type { Running } from "./hub/up.js";

export type DashboardOptions = PlaceOptions &
  Pick<Running, "log" | "signal"> & {
    listen: Running["config"]["listen"];
    serve(running: Omit<Running, "hub">): Promise<{ url: string; link: string; closed: Promise<void> }>;
    onListening(where: { url: string; link: string }): void;
  };

/** Resolves after `signal`. The runs that it started go on. */
export async function dashboard({ listen, serve, onListening, log, signal, ...options }: DashboardOptions) {
  const { home, dir, env } = personsPlace(options, "dashboard");
  const config = { ...readHubConfig(env), listen };
  await withJournal({ home, env }, async (journal) => {
    const { closed, ...where } = await serve({ journal, config, dir, env, log, signal });
    onListening(where);
    await closed;
  });
}
