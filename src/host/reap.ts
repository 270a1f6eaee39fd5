// The watchdog runs this when the engine dies with children alive: `reap.js MARKER LEADER...`.
import { endFamily } from "./process-tree.js";

const [marker, ...leaders] = process.argv.slice(2);
if (marker) await endFamily({ marker, leaders: leaders.map(Number).filter((pid) => pid > 1) }, 500);
