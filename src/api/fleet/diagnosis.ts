/** What `doctor` says of a shared journal's workers. */
import { listSome, plural } from "../../core/format.js";
import { readHubConfig } from "../../hub/config.js";
import { namedBy } from "../../hub/rules/rules.js";
import { storedRules } from "../../hub/rules/stored.js";
import { type Whereabouts, withJournal } from "../../journal/journal.js";
import type { Finding } from "../upkeep/doctor.js";
import { membersOf } from "./members.js";

export const diagnoseWorkers = (place: Whereabouts): Promise<Finding[]> =>
  withJournal(place, async (journal) => {
    const { workers } = await membersOf(journal);
    const named = (wanted: string) => workers.flatMap(({ name, state }) => (state === wanted ? name : []));
    const [up, lost] = [named("up"), named("lost")];
    const rules = await storedRules(journal.database);
    const served = [...up, readHubConfig(place.env).name];
    const unserved = (rules?.rules ?? []).flatMap((rule) => {
      const worker = namedBy(rule, rules?.agents[rule.to]);
      if (!worker || served.includes(worker)) return [];
      return `The rule "${rule.name}" waits for the worker ${worker}. Start it with \`autoloop worker --name ${worker}\`.`;
    });
    const gone = lost.length > 0 ? [`Lost: ${listSome(lost)}. Their work goes to others, if any can take it.`] : [];
    const detail = up.length > 0 ? `${plural(up.length, "worker")} up: ${listSome(up)}.` : "None is up.";
    return [{ status: "ok", detail }, ...[...gone, ...unserved].map((detail) => ({ status: "warn" as const, detail }))];
  });
