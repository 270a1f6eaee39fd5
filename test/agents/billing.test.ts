import { join } from "node:path";
import { expect, test } from "vitest";
import { adapterOf } from "../../src/agents/table.js";
import { scratch } from "./support.js";

const claudeLogin = (subscriptionType: string) => ({
  ".claude/.credentials.json": { claudeAiOauth: { subscriptionType } },
});
const max = claudeLogin("max");
const chatGpt = { ".codex/auth.json": { auth_mode: "chatgpt", OPENAI_API_KEY: null, tokens: {} } };

const cases: [agent: string, env: Record<string, string>, files: Record<string, string | object>, RegExp][] = [
  ["claude", { ANTHROPIC_API_KEY: "secret" }, {}, /^api: metered, by ANTHROPIC_API_KEY$/],
  ["claude", { ANTHROPIC_API_KEY: "secret" }, max, /^api: .*login is not used/],
  ["claude", { ANTHROPIC_API_KEY: "secret", CLAUDE_CODE_OAUTH_TOKEN: "secret" }, {}, /^api: .*login is not used/],
  ["claude", { CLAUDE_CODE_USE_BEDROCK: "1" }, max, /^api/],
  ["claude", {}, { ...max, ".claude/settings.json": { apiKeyHelper: "secret" } }, /^api/],
  ["claude", {}, { ...max, "project/.claude/settings.json": { env: { ANTHROPIC_API_KEY: "secret" } } }, /^api/],
  ["claude", {}, { ...max, "project/.env": "ANTHROPIC_API_KEY=secret" }, /^subscription/],
  ["claude", { ANTHROPIC_API_KEY: "", CLAUDE_CODE_OAUTH_TOKEN: "secret" }, {}, /^subscription/],
  ["claude", {}, { ".claude.json": { oauthAccount: { organizationType: "claude_max" } } }, /^subscription/],
  ["claude", { ANTHROPIC_BASE_URL: "http://gateway.invalid" }, max, /^unknown/],
  ["claude", {}, claudeLogin("enterprise"), /^unknown/],
  ["claude", {}, { ".claude/.credentials.json": "{broken" }, /^unknown/],
  ["codex", {}, chatGpt, /^subscription/],
  ["codex", { CODEX_API_KEY: "secret" }, chatGpt, /^api: .*login is not used/],
  ["codex", { OPENAI_API_KEY: "secret" }, chatGpt, /^unknown: .*OPENAI_API_KEY/],
  ["codex", {}, { ".codex/auth.json": { OPENAI_API_KEY: "secret" } }, /^api/],
  ["codex", {}, { ...chatGpt, ".codex/config.toml": 'model_provider = "other"' }, /^unknown/],
];

test.each(cases)("%s with %j and %j", (agent, env, files, expected) => {
  const HOME = scratch(files);
  const { mode, detail } = adapterOf(agent).billing({ ...env, HOME }, join(HOME, "project"));
  expect(`${mode}: ${detail}`).toMatch(expected);
  expect(detail).not.toContain("secret");
});
