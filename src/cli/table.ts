/** Every command and flag. Parsing, help, completion, `capabilities` and suggestions all read this. */
import { AGENT_COMMANDS, AGENT_FLAGS } from "./tables/agent.js";
import { BUNDLED_COMMANDS, BUNDLED_FLAGS } from "./tables/bundled.js";
import { CHANNELS_COMMANDS, CHANNELS_FLAGS } from "./tables/channels.js";
import { CHAT_COMMANDS, CHAT_FLAGS } from "./tables/chat.js";
import { DASHBOARD_COMMANDS, DASHBOARD_FLAGS } from "./tables/dashboard.js";
import { FLEET_COMMANDS, FLEET_FLAGS } from "./tables/fleet.js";
import { HUB_COMMANDS, HUB_FLAGS } from "./tables/hub.js";
import { KEYS_COMMANDS, KEYS_FLAGS } from "./tables/keys.js";
import { OPERATOR_COMMANDS, OPERATOR_FLAGS } from "./tables/operator.js";
import { REPORT_COMMANDS, REPORT_FLAGS } from "./tables/report.js";
import type { Command } from "./tables/row.js";
import { RULES_COMMANDS, RULES_FLAGS } from "./tables/rules.js";
import { SERVICE_COMMANDS, SERVICE_FLAGS } from "./tables/service.js";
import { TEMPLATES_COMMANDS, TEMPLATES_FLAGS } from "./tables/templates.js";
import { WORK_COMMANDS, WORK_FLAGS } from "./tables/work.js";

export type { Command, Flag } from "./tables/row.js";
export { LOOKS_LIKE_A_PLAN, LOOPY_SETTINGS } from "./tables/work.js";

export const FLAGS = {
  ...WORK_FLAGS,
  ...OPERATOR_FLAGS,
  ...AGENT_FLAGS,
  ...BUNDLED_FLAGS,
  ...CHAT_FLAGS,
  ...DASHBOARD_FLAGS,
  ...REPORT_FLAGS,
  ...RULES_FLAGS,
  ...HUB_FLAGS,
  ...FLEET_FLAGS,
  ...KEYS_FLAGS,
  ...CHANNELS_FLAGS,
  ...TEMPLATES_FLAGS,
  ...SERVICE_FLAGS,
};

export const COMMANDS: Record<string, Command> = {
  ...WORK_COMMANDS,
  ...OPERATOR_COMMANDS,
  ...AGENT_COMMANDS,
  ...BUNDLED_COMMANDS,
  ...CHAT_COMMANDS,
  ...DASHBOARD_COMMANDS,
  ...REPORT_COMMANDS,
  ...RULES_COMMANDS,
  ...HUB_COMMANDS,
  ...FLEET_COMMANDS,
  ...KEYS_COMMANDS,
  ...CHANNELS_COMMANDS,
  ...TEMPLATES_COMMANDS,
  ...SERVICE_COMMANDS,
};

export type FlagName = keyof typeof FLAGS;

export type Flags = {
  [Name in FlagName]?: (typeof FLAGS)[Name] extends { repeats: true }
    ? string[]
    : (typeof FLAGS)[Name] extends { value: string }
      ? string
      : boolean;
};

/** Returns the exit code; nothing means 0. */
export type Handler = (words: string[], flags: Flags) => Promise<number | undefined> | undefined;
