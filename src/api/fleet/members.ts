/** Who shares this journal, for `status`, `doctor` and the dashboard. */
import { listWorkers, type Worker } from "../../fleet/roster.js";
import { listHubs } from "../../hub/presence.js";
import type { Journal } from "../../journal/journal.js";

/** Both are empty on SQLite. */
export type Members = { hubs: { machine: string; leads: boolean }[]; workers: Worker[] };

export const membersOf = async (journal: Journal): Promise<Members> => ({
  hubs: await listHubs(journal),
  // What every worker has is not worth showing.
  workers: (await listWorkers(journal)).map(({ agents, projects, ...worker }) => ({
    ...worker,
    agents: agents.filter((agent) => agent !== "acp" && agent !== "command"),
    projects: projects.filter(Boolean),
  })),
});
