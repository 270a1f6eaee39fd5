/** The agents that go by a name, for help and settings, which must not load the adapters. The compiler holds table.ts to this. */
export const AGENT_NAMES = ["claude", "codex", "pi", "opencode", "gemini", "copilot", "builtin"] as const;
