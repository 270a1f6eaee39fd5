/**
 * The secrets that this process knows of. They are one set, which only grows: a secret that is withheld from a run's
 * variables, or that belongs to another run, is no less a secret in this one's output.
 */
import { existsSync } from "node:fs";
import { join } from "node:path";
import { parseEnv } from "node:util";
import { skimEdited } from "./edited.js";
import { orElse } from "./files.js";
import { homeDir, userHome } from "./home.js";
import { type Mask, maskOf, maskShapes, URL_PASSWORD } from "./mask.js";

type Env = NodeJS.ProcessEnv;

const SECRET_NAME =
  /SECRET|PASSW(?:OR)?D|PASSPHRASE|CREDENTIAL|WEBHOOK|(?:TOKEN|API_?KEY|_KEY|_PASS|_PWD|_PAT|_AUTH)(?:_?\d+)?$/i;
const PLAIN_NAME =
  /PUBLI[CS]|(?:CACHE|GPG|CONFIG|SORT|PRIMARY|PARTITION)_KEY|_(?:FILE|PATH|DIR|NAME|ID|ARN|MODEL|REGION|HOST|USER|EMAIL|REPO|BRANCH|SHA)$/i;
/** In config.json. A webhook's URL is its password, and so is an ntfy topic. */
const SECRET_SETTING = /^(?:key|owner|url|topic|replyTopic|authorization)$|[-_]key$/i;

/** A key in base64 may start with a slash too. */
const isPath = (value: string) => /^(?:~|\.\.?)\//.test(value) || existsSync(/^\/[^/]+/.exec(value)?.[0] ?? "");

/** The secrets in a value, which is presumed to be one or else may hold one. */
function secretsIn(value: string, isPresumed: boolean): string[] {
  const passwords = [...value.matchAll(URL_PASSWORD)].flatMap(([, , word = ""]) => [
    word,
    orElse(word, () => decodeURIComponent(word)),
  ]);
  if (!isPresumed || isPath(value)) return passwords;
  if (value.startsWith("{")) return inJson(value, (name) => SECRET_NAME.test(name) && !PLAIN_NAME.test(name));
  const url = value.includes("://") && URL.parse(value);
  if (!url) return [value.replace(/^(?:Bearer|Basic|Token) /i, "")];
  const pieces = [url.pathname.split("/").at(-1) ?? "", ...url.searchParams.values()];
  return [...passwords, ...pieces.filter((piece) => piece.length >= 16)];
}

function inJson(json: string, isSecret: (name: string) => boolean, fill = (value: string) => value): string[] {
  const found: string[] = [];
  orElse(null, () =>
    JSON.parse(
      json,
      (name, value) => typeof value === "string" && found.push(...secretsIn(fill(value), isSecret(name))),
    ),
  );
  return found;
}

const inVariables = (variables: Env, areAllSecret = false) =>
  Object.entries(variables).flatMap(([name, value = ""]) => {
    const isNamedSo = /^(?:AGENT_)?AUTOLOOP_SECRET_/.test(name);
    return secretsIn(value, isNamedSo || ((areAllSecret || SECRET_NAME.test(name)) && !PLAIN_NAME.test(name)));
  });

/** A file that is broken or out of reach is for its own reader to report. */
const read = (...path: string[]) => skimEdited(join(...path));

function inHubFolder(folder: string, env: Env): string[] {
  const saved = parseEnv(read(folder, "secrets.env"));
  const fill = (value: string) => value.replace(/\$\{(\w+)\}/g, (_, name) => env[name] ?? saved[name] ?? "");
  const isSecret = (name: string) => SECRET_SETTING.test(name) || SECRET_NAME.test(name);
  return [...inVariables(saved, true), ...inJson(read(folder, "config.json") || "{}", isSecret, fill)];
}

/** By pattern, since loading a YAML parser would cost every run more than all the rest of this. */
const inModelsFile = (folder: string) =>
  [...read(folder, "models.yaml").matchAll(/api_key["']?:\s*(?:[>|]-?\s+)?["']?([^\s"',}]+)/gi)].map(
    ([, key = ""]) => key,
  );

export function secretsAround(env: Env): string[] {
  const [home, user] = [homeDir(env), userHome(env)];
  return [
    ...inVariables(env),
    ...["token", "link.key", "buttons.key"].map((name) => read(home, name)),
    ...[home, join(user, ".agent-autoloop")].flatMap((folder) => inHubFolder(folder, env)),
    ...[home, join(user, ".ouro"), join(user, ".aloop")].flatMap(inModelsFile),
  ];
}

let known: Set<string> | undefined;
let maskOfKnown: Mask | undefined;

export function learnSecrets(env: Env): void {
  known ??= new Set(secretsAround(process.env));
  const before = known.size;
  for (const secret of secretsAround(env)) known.add(secret);
  if (known.size > before) maskOfKnown = undefined;
}

/** Only the values that this process knows, where a stranger could hide words by giving them a secret's form. */
export const maskKnown: Mask = (text) => {
  known ??= new Set(secretsAround(process.env));
  maskOfKnown ??= maskOf(known);
  return maskOfKnown(text);
};

export const mask: Mask = (text) => text && maskShapes(maskKnown(text));
