/** Reads `models.yaml`. No message quotes a value, because any of them may be a misplaced key. */

import { MOST_SETTINGS } from "../host/edited.js";
import { badInput } from "../host/errors.js";
import { didYouMean } from "../host/suggest.js";
import { LONGEST_SECONDS } from "./config.js";
import { readYaml, settingsFile } from "./home.js";

export const MODELS_TEMPLATE = `# Models for autoloop's built-in agent. A key may come from the environment instead.
models:
  # anthropic/claude-sonnet-5-6:
  #   api_key: ...
  # ollama/qwen3-coder:
  #   api_base: http://localhost:11434
  #   context_window: 32768
# default: anthropic/claude-sonnet-5-6
`;

const APIS = ["anthropic-messages", "openai-responses", "openai-completions"] as const;
export const EFFORTS = ["off", "minimal", "low", "medium", "high", "xhigh", "max"] as const;

const text = (value: unknown) => (typeof value === "object" ? undefined : String(value).trim());
const among =
  <T>(words: readonly T[]) =>
  (value: unknown) =>
    words.find((word) => word === text(value)?.toLowerCase());
const within = (least: number, most: number) => (value: unknown) =>
  [Number(text(value))].find((number) => number >= least && number <= most);

export const webAddress = (value: unknown) =>
  [text(value) ?? ""].find((url) => /^https?:\/\//i.test(url) && URL.canParse(url));

const FIELDS = {
  api_key: [text, "text"],
  api_base: [webAddress, "an address that starts with http:// or https://"],
  timeout: [within(0.1, LONGEST_SECONDS), "a number of seconds"],
  // Parameters that a model does not take are never sent.
  drop_params: [text, "true or false"],
  api: [among(APIS), `one of ${APIS.join(", ")}`],
  effort: [among(EFFORTS), `one of ${EFFORTS.join(", ")}`],
  context_window: [within(8_000, 1e9), "a number of tokens, at least 8000"],
  max_tokens: [within(16, 1e9), "a number of tokens, at least 16"],
  input_price: [within(0, 1e6), "dollars for a million tokens"],
  output_price: [within(0, 1e6), "dollars for a million tokens"],
} as const;

export type Entry = { [Name in keyof typeof FIELDS]?: ReturnType<(typeof FIELDS)[Name][0]> };

export type ModelsFile = {
  file: string;
  entries: Map<string, Entry>;
  preferred: string | undefined;
  warnings: string[];
};

export function readModelsFile(env: NodeJS.ProcessEnv): ModelsFile {
  const file = settingsFile(env, "models.yaml");
  const warnings: string[] = [];
  const wrong = (what: string, next: string) => badInput("bad_models", `${file}: ${what}.`, next);
  const mapOf = (value: unknown, what: string): [string, unknown][] => {
    if (value === null || value === undefined) return [];
    if (typeof value === "object" && !Array.isArray(value)) return Object.entries(value);
    throw wrong(`${what} must be a map`, "Write `models:`, under it `provider/model:`, and under that `api_key: ...`.");
  };
  const fieldsOf = (value: unknown, what: string, known: string[]) =>
    mapOf(value, what).flatMap(([typed, field]): [string, unknown][] => {
      const name = typed.toLowerCase();
      if (known.includes(name)) return field === null || field === "" ? [] : [[name, field]];
      const shown = /^\w{1,24}$/.test(typed) ? typed : "a field";
      warnings.push(`${file}: ${shown} in ${what} has no effect. ${didYouMean(name, known, "Remove it.")}`);
      return [];
    });
  const entryOf = (id: string, value: unknown): Entry => {
    if (!/^[^/\s]+\/\S/.test(id))
      throw wrong("each name under `models` must be provider/model", "Check the names and the indentation.");
    const fields = fieldsOf(value, id, Object.keys(FIELDS)).map(([name, field]) => {
      const [read, expected] = FIELDS[name as keyof Entry];
      if (read(field) === undefined) throw wrong(`${name} of ${id} must be ${expected}`, "Fix that line.");
      return [name, read(field)];
    });
    return Object.fromEntries(fields);
  };

  const top = new Map(fieldsOf(readYaml(file, "bad_models", 1, MOST_SETTINGS), "the file", ["models", "default"]));
  const entries = new Map(mapOf(top.get("models"), "`models`").map(([id, value]) => [id, entryOf(id, value)]));
  const [first] = entries.keys();
  const named = [...entries.keys()].find((id) => id === top.get("default"));
  if (top.has("default") && !named)
    warnings.push(`${file}: \`default\` is not one of \`models\`${first ? `, so ${first} is used` : ""}.`);
  return { file, entries, preferred: named ?? first, warnings };
}
