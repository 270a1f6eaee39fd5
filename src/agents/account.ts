/** Which agents would meet the same limit. Two that are wrongly told apart cost one call; two wrongly joined, hours. */
import { createHash } from "node:crypto";
import { existsSync } from "node:fs";
import { hostname } from "node:os";
import { isAbsolute, join } from "node:path";
import type { AgentSpec } from "../core/spec.js";

/** The variables that pick the account of a CLI that has one provider. */
const OF_ONE_PROVIDER: Record<string, RegExp> = {
  claude: /^(?:ANTHROPIC_(?:API_KEY|AUTH_TOKEN|BASE_URL)|CLAUDE_(?:CONFIG_DIR|CODE_OAUTH_TOKEN|CODE_USE_\w+))$/,
  codex: /^(?:CODEX_(?:HOME|API_KEY)|OPENAI_(?:API_KEY|BASE_URL))$/,
};
const OF_ANY = /^(?!AUTOLOOP_|AGENT_AUTOLOOP_)\w+_(?:API_KEY|TOKEN|BASE_URL|CONFIG_DIR|AGENT_DIR|HOME)$/;

/** `account` is for all its models, and `model` for this one alone. Both are digests, as keys go into them. */
export function accountsOf(agent: AgentSpec, checkout: string, env: NodeJS.ProcessEnv) {
  const { name, command, args, model } = agent;
  const known = OF_ONE_PROVIDER[name];
  const variables = Object.entries(env).filter(
    ([key, value]) => value && (key === "HOME" || (known ?? OF_ANY).test(key)),
  );
  // `sh agent.sh` is another program in each project.
  const words = [command, ...args].join(" ").split(/\s+/);
  const isLocal =
    !known && words.some((word) => /[./]/.test(word) && !isAbsolute(word) && existsSync(join(checkout, word)));
  // A wrapper or a profile may pick an account, and where there are many providers the model picks one.
  const profile = known
    ? args.filter((_, at) => /^(?:--profile|-p|--settings)$/.test(args[at - 1] ?? ""))
    : [args, model];
  const identity = [name, command, profile, variables.sort(), isLocal && checkout, hostname()];
  const account = createHash("sha256").update(JSON.stringify(identity)).digest("hex").slice(0, 16);
  return { account, model: `${account}:${model ?? ""}` };
}
