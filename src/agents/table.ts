import { acp } from "./acp.js";
import type { Adapter } from "./adapter.js";
import { argv } from "./argv.js";
import { builtin } from "./builtin.js";
import { claude } from "./claude.js";
import { codex } from "./codex.js";
import { command } from "./command.js";
import { copilot } from "./copilot.js";
import { gemini } from "./gemini.js";
import type { AGENT_NAMES } from "./names.js";
import { opencode } from "./opencode.js";
import { pi } from "./pi.js";
import { plugin } from "./plugin.js";

/** In order of preference: the default agent is the first that is installed. */
export const adapters = { claude, codex, pi, opencode, gemini, copilot, builtin, command } satisfies Record<
  (typeof AGENT_NAMES)[number] | "command",
  Adapter
>;

/** An ACP agent goes by its command. Only a rule can choose the last two. */
const ROWS = Object.entries({ ...adapters, acp, argv, plugin });

/** Takes `AgentSpec.name`. Another name can only come from a journal that a newer release wrote. */
export function adapterOf(name: string): Adapter {
  const adapter = ROWS.find(([known]) => known === name)?.[1];
  if (!adapter) throw new Error(`No agent is named "${name}". Use one of: ${Object.keys(adapters).join(", ")}.`);
  return adapter;
}
