import type { AgentSpec } from "../core/spec.js";

/** The arguments that turn a CLI's permission checks off. */
const BYPASS =
  /--dangerously-(skip-permissions|bypass-approvals-and-sandbox)|bypassPermissions|danger-full-access|--yolo\b/;

export const bypassesPermissions = ({ command, args }: Pick<AgentSpec, "command" | "args">) =>
  BYPASS.test([command, ...args].join(" "));
