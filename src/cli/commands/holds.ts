import { holds, liftHolds } from "../../api/drive/holds.js";
import { oneLine } from "../../core/format.js";
import { report } from "../output.js";
import { holdLines } from "../screens/holds.js";
import type { Handler } from "../table.js";

export const holdsCommand: Handler = async (_, flags) =>
  report(await holds(), flags, (all, paint) => (all.length > 0 ? holdLines(all, paint) : ["No agent is held."]));

export const liftCommand: Handler = async ([agent], flags) =>
  report(await liftHolds(agent), flags, (lifted, paint) =>
    lifted.length > 0
      ? lifted.map((hold) => paint("plain", `${oneLine(hold.agent, 100)} may work again.`))
      : ["No agent was held."],
  );
