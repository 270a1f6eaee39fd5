/** Checking and explaining a rules file. Neither needs a hub. */

import { join, resolve } from "node:path";
import { adapters } from "../../agents/table.js";
import { iso } from "../../host/clock.js";
import { readEditedOrEmpty } from "../../host/edited.js";
import { explained } from "../../host/errors.js";
import { isFile, isFolder } from "../../host/files.js";
import { homeDir } from "../../host/home.js";
import { checkoutTop, findProgram } from "../../host/path.js";
import { didYouMean } from "../../host/suggest.js";
import { unreachedChannels } from "../../hub/channels/start.js";
import { type HubConfig, readHubConfig, rulesPath } from "../../hub/config.js";
import { nextFiring } from "../../hub/cron.js";
import { BrokenRules, readRules } from "../../hub/rules/file.js";
import { OWN_FIELDS } from "../../hub/rules/matching.js";
import { type Fault, repeatedFields } from "../../hub/rules/places.js";
import type { HubAgent, Rule, Rules, Trigger } from "../../hub/rules/rules.js";
import { quoted } from "../../hub/rules/shape.js";
import { ADAPTER_NAMES, secretVariableOf } from "../../hub/sources/table.js";
import { withJournal } from "../../journal/journal.js";
import { keyRows } from "../../journal/keys.js";
import { chainNamed, readChains } from "../../workflows/chains-file.js";
import { readConfig } from "../../workflows/config.js";
import { lineupKeysIn } from "../../workflows/lineup.js";
import { requirePreset } from "../../workflows/preset/find.js";
import type { PlaceOptions } from "../drive/options.js";

/** `file` defaults to the hub's own. */
export type RulesOptions = PlaceOptions & { file?: string };

export type RulesCheck = { ok: boolean; file: string; rules: number; faults: Fault[]; warnings: string[] };

const fileOf = ({ file, cwd = ".", env = process.env }: RulesOptions) => (file ? resolve(cwd, file) : rulesPath(env));

/** Faults are in the file. Warnings are about this machine, which may change before a job starts. */
export async function checkRules(options: RulesOptions = {}): Promise<RulesCheck> {
  const [file, env] = [fileOf(options), options.env ?? process.env];
  try {
    const { rules, warnings } = readRules(file, env);
    const config = readHubConfig(env);
    const all = [
      ...warnings,
      ...repeatedFields(readEditedOrEmpty(file)),
      ...config.warnings,
      ...sourceWarnings(rules, config, env),
      ...(await channelWarnings(rules, config, env)),
      ...Object.values(rules.agents).flatMap((agent) => agentWarning(agent, config) ?? []),
      ...rules.rules.flatMap((rule) =>
        ruleWarnings(rule, rules, env).map((text) => `Rule ${quoted(rule.name)}: ${text}`),
      ),
    ];
    return { ok: true, file, rules: rules.rules.length, faults: [], warnings: all };
  } catch (error) {
    if (error instanceof BrokenRules) return { ok: false, file, rules: 0, faults: error.faults, warnings: [] };
    throw error;
  }
}

/** The journal is opened only if a key would make a difference. */
async function channelWarnings(rules: Rules, config: HubConfig, env: NodeJS.ProcessEnv): Promise<string[]> {
  if (unreachedChannels(rules, config, []).length === 0) return [];
  return unreachedChannels(
    rules,
    config,
    await withJournal({ home: homeDir(env), env }, ({ database }) => keyRows(database)),
  );
}

const hasPlugin = ({ folder }: HubConfig, name: string, kind: string) =>
  isFile(join(folder, "plugins", name, `${kind}.ts`));

function sourceWarnings({ sources }: Rules, config: HubConfig, env: NodeJS.ProcessEnv): string[] {
  return Object.entries(sources).flatMap(([id, { adapter, trusted }]) => {
    if (!adapter) {
      const takesNone = trusted && !trusted.includes("*");
      return takesNone ? `Source ${id} has no adapter to name a sender, so with "trusted" it starts nothing.` : [];
    }
    if (!ADAPTER_NAMES.includes(adapter) && !hasPlugin(config, adapter, "source"))
      return `Source ${id}: the adapter ${adapter} is not ${ADAPTER_NAMES.join(", ")} or a plugin in ${config.folder}/plugins.`;
    const secret = secretVariableOf(id);
    return env[secret] || config.secrets[secret] ? [] : `Source ${id} has no secret. Set ${secret} in secrets.env.`;
  });
}

function agentWarning({ id, use, command }: HubAgent, config: HubConfig): string | null {
  const names = Object.keys(adapters);
  if (hasPlugin(config, use, "agent")) return null;
  if (use === "acp") return command ? null : `Agent ${id}: acp needs a "command".`;
  if (names.includes(use)) return command && use !== "command" ? `Agent ${id}: ${use} takes no "command".` : null;
  const next = didYouMean(use, names, `Use one of ${names.join(", ")}, or add plugins/${use}/agent.ts.`);
  return `Agent ${id} uses ${use}, which autoloop cannot run, so its jobs will fail. ${next}`;
}

function ruleWarnings({ to, cwd, work, when }: Rule, { agents, sources }: Rules, env: NodeJS.ProcessEnv): string[] {
  const warnings: string[] = [];
  if ("source" in when && !sources[when.source]?.adapter) {
    for (const name of Object.keys(when.filter).filter((name) => !OWN_FIELDS.some((own) => own === name)))
      warnings.push(`its filter names ${quoted(name)}, which events sent with a key or in a receipt do not have.`);
  }
  const { use = "", command, program: given } = agents[to] ?? {};
  const program =
    use === "command" ? command?.[0]?.replaceAll("{cwd}", cwd) : (given ?? (Object.hasOwn(adapters, use) && use));
  if (program && !program.includes("{") && !findProgram(program, env, cwd))
    warnings.push(`${program} is not ${program.includes("/") ? "a program that can be run" : "on PATH"}.`);
  if (!isFolder(cwd)) warnings.push(`there is no folder ${cwd}.`);
  else if (work?.plan && !isFile(resolve(cwd, work.plan)))
    warnings.push(`there is no plan ${resolve(cwd, work.plan)}.`);
  try {
    const where = { dir: cwd, root: checkoutTop(cwd), env };
    const unused = work ? lineupKeysIn(readConfig(cwd, where.root, () => {}, env)) : [];
    if (unused.length > 0)
      warnings.push(
        `it does not use ${unused.join(" or ")} from its project's settings. Name such agents in the rule.`,
      );
    if (work?.preset) requirePreset(work.preset, where, "run");
    if (work?.chain) {
      const { steps } = chainNamed(
        work.chain,
        readChains(where, (text) => warnings.push(text)),
        where,
      );
      for (const { preset } of steps) requirePreset(preset, where, "step");
    }
  } catch (error) {
    warnings.push(explained(error));
  }
  return warnings;
}

type Firings = { next: string[] };

export type RulesExplained = Omit<Rules, "rules" | "elsewhere"> & {
  file: string;
  rules: (Rule & Firings)[];
  elsewhere: (Rules["elsewhere"][number] & Firings)[];
  warnings: string[];
};

/** The rules with every default filled in, and the next three firings of each schedule. */
export async function explainRules(options: RulesOptions = {}): Promise<RulesExplained> {
  const file = fileOf(options);
  const { rules, warnings } = readRules(file, options.env ?? process.env);
  const firings = (trigger: Trigger, afterMs = Date.now(), count = 3): string[] => {
    const at = count > 0 ? nextFiring(trigger, afterMs) : null;
    return at === null ? [] : [iso(at), ...firings(trigger, at, count - 1)];
  };
  return {
    ...{ file, ...rules, warnings },
    rules: rules.rules.map((rule) => ({ ...rule, next: firings(rule.when) })),
    elsewhere: rules.elsewhere.map((job) => ({ ...job, next: firings({ cron: job.cron, timezone: rules.timezone }) })),
  };
}
