/** Who pays for each CLI, judged from its variables and its own files. No secret leaves this module. */
import { join } from "node:path";
import type { Billing } from "../core/spec.js";
import { readSmallFile } from "./folders.js";
import { type Fields, fields, parseFields, text } from "./json.js";

/** Each of these takes precedence over a login, in this order. */
const CLAUDE_METERED = [
  "CLAUDE_CODE_USE_BEDROCK",
  "CLAUDE_CODE_USE_VERTEX",
  "CLAUDE_CODE_USE_FOUNDRY",
  "ANTHROPIC_AUTH_TOKEN",
  "ANTHROPIC_API_KEY",
];

export const unknownBilling = (why: string): Billing => ({ mode: "unknown", detail: `treated as metered: ${why}` });
const subscription = (source: string): Billing => ({ mode: "subscription", detail: `subscription, by ${source}` });
const metered = (source: string, hasLogin: boolean): Billing => ({
  mode: "api",
  detail: `metered, by ${source}${hasLogin ? "; your subscription login is not used" : ""}`,
});

const read = (dir: string | undefined, name: string) => (dir ? readSmallFile(join(dir, name)) : "");
const readJson = (dir: string | undefined, name: string): Fields => parseFields(read(dir, name)) ?? {};
const isSet = (value: unknown) => Boolean(value) && value !== "0" && value !== "false";

export const codexHome = (env: NodeJS.ProcessEnv) => env.CODEX_HOME || (env.HOME && join(env.HOME, ".codex"));

export function claudeBilling(env: NodeJS.ProcessEnv, dir: string): Billing {
  const home = env.CLAUDE_CONFIG_DIR || (env.HOME && join(env.HOME, ".claude"));
  const state = readJson(env.CLAUDE_CONFIG_DIR || env.HOME, ".claude.json");
  const login = readJson(home, ".credentials.json").claudeAiOauth;
  const settings = [
    readJson(home, "settings.json"),
    readJson(dir, ".claude/settings.json"),
    readJson(dir, ".claude/settings.local.json"),
  ];
  const given = (name: string) => isSet(env[name]) || settings.some((file) => isSet(fields(file.env)[name]));
  const hasLogin = given("CLAUDE_CODE_OAUTH_TOKEN") || Boolean(login ?? state.oauthAccount);

  const variable = CLAUDE_METERED.find(given);
  if (variable) return metered(variable, hasLogin);
  if (settings.some((file) => file.apiKeyHelper)) return metered("the apiKeyHelper setting", hasLogin);
  if (given("ANTHROPIC_BASE_URL")) return unknownBilling("ANTHROPIC_BASE_URL names a gateway");
  if (given("CLAUDE_CODE_OAUTH_TOKEN")) return subscription("CLAUDE_CODE_OAUTH_TOKEN");
  if (state.primaryApiKey) return metered("a Claude Console login", false);
  // On macOS the login is in the keychain, and only the account record names the plan. Enterprise may be metered.
  const plan = text(fields(login).subscriptionType ?? fields(state.oauthAccount).organizationType);
  if (/^(?:claude_)?(?:pro|max|team)$/.test(plan)) return subscription("your Claude login");
  return unknownBilling(hasLogin ? "the plan of your Claude login is not known" : "no key or login was found");
}

export function codexBilling(env: NodeJS.ProcessEnv, dir: string): Billing {
  const home = codexHome(env);
  const auth = readJson(home, "auth.json");
  const hasLogin = auth.auth_mode ? auth.auth_mode === "chatgpt" : Boolean(auth.tokens && !auth.OPENAI_API_KEY);
  const config = `${read(home, "config.toml")}\n${read(dir, ".codex/config.toml")}`;

  if (/^[ \t]*model_provider *= *["'](?!openai["'])/m.test(config))
    return unknownBilling("Codex has a custom provider");
  if (env.CODEX_API_KEY) return metered("CODEX_API_KEY", hasLogin);
  if (!hasLogin && auth.OPENAI_API_KEY) return metered("the API key that Codex has stored", false);
  // Whether this variable beats a login has changed between releases.
  if (env.OPENAI_API_KEY && hasLogin) return unknownBilling("both OPENAI_API_KEY and a ChatGPT login are present");
  if (env.OPENAI_API_KEY) return metered("OPENAI_API_KEY", false);
  return hasLogin ? subscription("your ChatGPT login") : unknownBilling("no key or login was found");
}
