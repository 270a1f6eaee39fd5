/** Every command and flag. Parsing, help, completion, `capabilities` and suggestions all read this. */

import { AGENT_COMMANDS, AGENT_FLAGS } from "./tables/agent.js";
import { BUNDLED_COMMANDS, BUNDLED_FLAGS } from "./tables/bundled.js";
import { CHANNELS_COMMANDS, CHANNELS_FLAGS } from "./tables/channels.js";
import { CHAT_COMMANDS, CHAT_FLAGS } from "./tables/chat.js";
import { DASHBOARD_COMMANDS, DASHBOARD_FLAGS } from "./tables/dashboard.js";
import { EVERY_RUN_FLAGS } from "./tables/every-run.js";
import { FLEET_COMMANDS, FLEET_FLAGS } from "./tables/fleet.js";
import { HUB_COMMANDS, HUB_FLAGS } from "./tables/hub.js";
import { KEYS_COMMANDS, KEYS_FLAGS } from "./tables/keys.js";
import { LOOPY_COMMANDS, LOOPY_FLAGS } from "./tables/loopy.js";
import { OPERATOR_COMMANDS, OPERATOR_FLAGS } from "./tables/operator.js";
import { PLAN_COMMANDS, PLAN_FLAGS } from "./tables/plans.js";
import { REPORT_COMMANDS, REPORT_FLAGS } from "./tables/report.js";
import type { Command } from "./tables/row.js";
import { RULES_COMMANDS, RULES_FLAGS } from "./tables/rules.js";
import { RUNNING_COMMANDS, RUNNING_FLAGS } from "./tables/running.js";
import { SERVICE_COMMANDS, SERVICE_FLAGS } from "./tables/service.js";
import { SETTINGS_COMMANDS, SETTINGS_FLAGS } from "./tables/settings.js";
import { TEMPLATES_COMMANDS, TEMPLATES_FLAGS } from "./tables/templates.js";
import { WORKTREE_COMMANDS, WORKTREE_FLAGS } from "./tables/worktrees.js";

export type { Command, Flag } from "./tables/row.js";

export const FLAGS = {
  ...EVERY_RUN_FLAGS,
  ...RUNNING_FLAGS,
  ...PLAN_FLAGS,
  ...LOOPY_FLAGS,
  ...SETTINGS_FLAGS,
  ...WORKTREE_FLAGS,
  json: { help: "print one JSON value; progress goes to stderr" },
  help: { short: "h", help: "show help" },
  version: { short: "V", help: "show the version" },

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
  ...RUNNING_COMMANDS,
  ...PLAN_COMMANDS,
  ...LOOPY_COMMANDS,
  ...SETTINGS_COMMANDS,
  ...WORKTREE_COMMANDS,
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
