/** The providers that need only a key, and what pi-ai's catalogue knows of their models. */
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import type { Api, Model } from "@earendil-works/pi-ai";
import { brokenEnvironment } from "../host/errors.js";
import { upwards } from "../host/path.js";

export type Provider = {
  /** The variables that may hold its key. */
  keys: [string, ...string[]];
  /** The variable that may hold another address for it. */
  base?: string;
  /** Its model when nothing names one. */
  usual: string;
  /** Its name in the catalogue, where that differs from LiteLLM's. */
  listedAs?: string;
};

const GOOGLE: Provider = {
  keys: ["GEMINI_API_KEY", "GOOGLE_API_KEY"],
  usual: "gemini-flash-latest",
  listedAs: "google",
};

/** In order of preference. */
export const PROVIDERS = new Map<string, Provider>([
  ["anthropic", { keys: ["ANTHROPIC_API_KEY"], base: "ANTHROPIC_BASE_URL", usual: "claude-sonnet-5-6" }],
  ["openai", { keys: ["OPENAI_API_KEY"], base: "OPENAI_BASE_URL", usual: "gpt-6.2-sol" }],
  ["gemini", GOOGLE],
  ["google", GOOGLE],
  ["openrouter", { keys: ["OPENROUTER_API_KEY"], usual: "anthropic/claude-sonnet-5.6" }],
  ["deepseek", { keys: ["DEEPSEEK_API_KEY"], usual: "deepseek-v4-pro" }],
  ["xai", { keys: ["XAI_API_KEY"], usual: "grok-4.7" }],
  ["mistral", { keys: ["MISTRAL_API_KEY"], usual: "mistral-large-latest" }],
  ["groq", { keys: ["GROQ_API_KEY"], usual: "openai/gpt-oss-120b" }],
  ["cerebras", { keys: ["CEREBRAS_API_KEY"], usual: "gpt-oss-120b" }],
  [
    "together_ai",
    { keys: ["TOGETHER_API_KEY", "TOGETHERAI_API_KEY"], usual: "moonshotai/Kimi-K3", listedAs: "together" },
  ],
]);

/** Dollars for a million tokens of the dearest general models: a guess that is too high still lets a cap bind. */
export const GUESSED_PRICE = { input: 10, output: 50, cacheRead: 1, cacheWrite: 12.5 };

const LIBRARY = "@earendil-works/pi-ai";

const catalogues = new Map<string, Model<Api>[]>();

/** Read as data, one provider's at a time: all of them are over a megabyte. */
export function catalogueOf(provider: string): Model<Api>[] {
  const known = PROVIDERS.get(provider);
  if (!known) return [];
  const name = known.listedAs ?? provider;
  const models = catalogues.get(name) ?? readCatalogue(name);
  catalogues.set(name, models);
  return models;
}

function readCatalogue(name: string): Model<Api>[] {
  // Resolving it by name would read the package's long table of exports.
  const file = upwards(import.meta.dirname)
    .map((folder) => join(folder, "node_modules", LIBRARY, "dist/providers/data", `${name}.json`))
    .find((path) => existsSync(path));
  if (!file) throw brokenEnvironment("no_catalogue", `${LIBRARY} is not installed.`, "Install autoloop again.");
  const byApi: Record<string, Record<string, Model<Api>>> = JSON.parse(readFileSync(file, "utf8"));
  return Object.values(byApi).flatMap((models) => Object.values(models).filter(({ type }) => type === "chat"));
}
