import type { Taken } from "../../fleet/taker.js";
import type { Supervisor } from "../../host/supervisor.js";
import type { Journal } from "../../journal/journal.js";
import type { Remote } from "../../workspace/remote.js";
import type { Repository } from "../../workspace/repository.js";
import type { FarPlans } from "./far-plans.js";

/** A worker's clone of a project. */
export type Clone = { repository: Repository; remote: Remote };

export type WorkerContext = {
  journal: Journal;
  owner: string;
  name: string;
  env: NodeJS.ProcessEnv;
  supervisor: Supervisor;
  /** By project. */
  clones: ReadonlyMap<string, Clone>;
  plans: FarPlans;
  log(line: string): void;
  /** Takes no work that needs these agents for a while, as they are at a limit or logged out. */
  withdraw(agents: string[]): Promise<void>;
};

/** One kind of errand. What it resolves to is the sender's result. */
export type Handler = (worker: WorkerContext, errand: Taken) => Promise<unknown>;
