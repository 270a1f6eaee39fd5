/** Every channel that is built in. Each is loaded only when config.json names it. */
import type { Service } from "./service.js";

const robots = () => import("./services/robots.js");

export const SERVICES: Record<string, () => Promise<Service>> = {
  desktop: async () => (await import("./services/desktop.js")).desktop,
  slack: async () => (await import("./services/slack.js")).slack,
  discord: async () => (await import("./services/discord.js")).discord,
  feishu: async () => (await robots()).feishu,
  dingtalk: async () => (await robots()).dingtalk,
  wecom: async () => (await robots()).wecom,
  webhook: async () => (await import("./services/webhook.js")).webhook,
  email: async () => (await import("./services/resend.js")).resend,
  telegram: async () => (await import("./services/telegram.js")).telegram,
  ntfy: async () => (await import("./services/ntfy.js")).ntfy,
};
